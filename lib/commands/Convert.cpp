// dspk convert

#include "lib/commands/Recordings.h"

#include "lib/commands/Progress.h"
#include "lib/io/Writing.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::cli {

io::ConvertOptions selectPart(const io::RecordingInfo &info,
                              const OutputOptions &output) {
  io::ConvertOptions options{.type = output.type,
                             .clip = output.clip,
                             .round = output.round,
                             .warn = warn};
  if (!output.start && !output.duration)
    return options;
  if (!info.rate)
    detail::reject("--start and --duration need the recording's --rate");
  double first = std::round(output.start.value_or(0) * *info.rate);
  if (!(first >= 0 && first < info.samples))
    detail::reject("--start is {} s, but the recording lasts {}",
                   output.start.value_or(0),
                   formatDuration(info.samples / *info.rate));
  double count = std::round(output.duration.value_or(INFINITY) * *info.rate);
  if (!(count >= 1))
    detail::reject("--duration must be at least one sample");
  options.first = static_cast<int64_t>(first);
  options.count = static_cast<int64_t>(std::min(count, info.samples - first));
  return options;
}

void writeRecording(const io::Reader &input,
                    const io::detail::Calibration &calibration,
                    const OutputOptions &output, io::ConvertOptions options) {
  io::RecordingInfo written;
  {
    Progress progress(output.quiet);
    options.progress = std::bind_front(&Progress::update, &progress);
    written = io::detail::convert(input, calibration, output.path, options);
  }
  if (!output.quiet)
    fmt::print("wrote {}: {} {}{}\n", output.path, io::dtypeName(written.type),
               toString(written.shape.value_or(
                   Dims{written.samples, written.channels})),
               written.rate ? fmt::format(" at {} Hz", *written.rate) : "");
}

void convertFile(const ConvertOptions &options) {
  auto input = io::open(options.input.path, options.input.open);
  io::ConvertOptions part = selectPart(input->info(), options.output);
  part.scale = options.scale;
  part.multiply = options.multiply;
  writeRecording(*input, io::detail::calibrationOf(*input), options.output,
                 part);
}

} // namespace dspk::cli
