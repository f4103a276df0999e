// The commands of `dspk`. Each throws dspk::Error when it cannot do its job.

#ifndef DSPK_LIB_COMMANDS_COMMANDS_H
#define DSPK_LIB_COMMANDS_COMMANDS_H

#include <optional>
#include <string>
#include <vector>

namespace dspk::cli {

/// The whole program, which the Python package offers too. Returns its status.
int runCommandLine(int argc, const char *const *argv);

void listDevices();

struct RunOptions {
  std::string pack;
  std::string kernel;
  /// Each is NAME=FILE or NAME=NUMBER.
  std::vector<std::string> bindings;
  std::string device = "auto";
  /// The instance; empty if the inputs' types decide it.
  std::string type;
  bool time = false;
  /// The floating-point operations of one launch.
  std::optional<double> flops;
};
void runKernel(const RunOptions &options);

struct InspectOptions {
  std::string pack;
  /// Empty means all.
  std::string kernel;
  bool json = false;
};
void inspectPack(const InspectOptions &options);

void listCache();
void clearCache();
void exportCache(const std::string &file);
void importCache(const std::string &file);

struct SelftestOptions {
  /// Empty means every device that is available.
  std::string device;
  bool full = false;
};
void runSelftest(const SelftestOptions &options);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_COMMANDS_H
