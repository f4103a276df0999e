// dspk process

#ifndef DSPK_LIB_COMMANDS_PROCESS_H
#define DSPK_LIB_COMMANDS_PROCESS_H

#include "dspk/Pipeline.h"
#include "lib/commands/Recordings.h"

namespace dspk::cli {

/// An option that adds a stage.
struct StageFlag {
  const char *name;
  /// What its value is called; empty if it takes none.
  const char *value;
  const char *help;
};
std::span<const StageFlag> stageFlags();

struct ProcessOptions {
  InputOptions input;
  OutputOptions output;

  /// The name of a StageFlag and its value, in the command line's order.
  std::vector<std::pair<std::string, std::string>> stages;
  /// These apply to every stage that has such a setting.
  std::optional<int> order;
  bool causal = false;
  bool byShank = false;
  std::optional<int64_t> neighbors;

  std::string pipelineFile;
  /// Such as "0-31,40".
  std::string select;
  std::optional<bool> scale;
  std::optional<ElementType> precision;
  std::string device = "auto";
  std::optional<int64_t> window;

  std::string savedPipeline;
  std::string plot;
};
/// The stage that one of stageFlags() and its value name.
pipeline::Stage parseStage(std::string_view flag, std::string_view value,
                           const ProcessOptions &options);

void processFile(const ProcessOptions &options);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_PROCESS_H
