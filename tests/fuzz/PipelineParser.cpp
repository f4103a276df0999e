// Pipeline files.

#include "Fuzzer.h"

#include "dspk/Error.h"
#include "dspk/Pipeline.h"

namespace dspk::fuzz {

/// Makes the steps too, which is where their numbers are checked.
static void parsePipeline(std::string_view input) {
  using pipeline::Pipeline;
  Pipeline read = Pipeline::fromJson(input);
  std::string text = read.toJson();
  try {
    require(Pipeline::fromJson(text).toJson() == text,
            "a pipeline reads back as it was written");
  } catch (const Error &) {
    require(false, "what was written can be read");
  }
  io::RecordingInfo info{.samples = 100000,
                         .channels = 4,
                         .rate = 30000,
                         .positions = {{0, 0}, {0, 1}, {1, 0}, {1, 1}},
                         .shanks = {0, 0, 1, 1},
                         .delays = {0, 0.25, 0.5, 0.75}};
  pipeline::inputsFor(read, info, {0, 1});
}

std::span<const Parser> parsers() {
  static constexpr Parser kParsers[] = {{"pipeline", parsePipeline}};
  return kParsers;
}

} // namespace dspk::fuzz
