// Writing tuning tables. docs/schedules.md gives the format.

#ifndef DSPK_TOOLS_DSPK_TUNE_TABLE_H
#define DSPK_TOOLS_DSPK_TUNE_TABLE_H

#include "dspk/Search.h"

#include <filesystem>
#include <nlohmann/json.hpp>

namespace dspk::tune {

class Table {
public:
  /// The table at `path`, or an empty one if there is no file. Throws if the
  /// file is anything but a table for `target`.
  Table(std::filesystem::path path, const std::string &target);

  /// Replaces any entry for the same kernel, types, layout and sizes.
  void record(const std::string &kernel, const SearchOptions &problem,
              const Measurement &winner, const DeviceInfo &device,
              std::string_view compilerVersion);
  void save() const;

private:
  std::filesystem::path path;
  nlohmann::ordered_json contents;
};

} // namespace dspk::tune

#endif // DSPK_TOOLS_DSPK_TUNE_TABLE_H
