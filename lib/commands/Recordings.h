// The commands that read recordings, and what they share.

#ifndef DSPK_LIB_COMMANDS_RECORDINGS_H
#define DSPK_LIB_COMMANDS_RECORDINGS_H

#include "dspk/Io.h"

namespace dspk::io::detail {
struct Calibration;
} // namespace dspk::io::detail

namespace dspk::cli {

struct InputOptions {
  std::string path;
  io::OpenOptions open;
};

struct OutputOptions {
  std::string path;
  std::optional<ElementType> type;
  bool clip = false;
  bool round = false;
  /// The part to write, in seconds.
  std::optional<double> start;
  std::optional<double> duration;
  bool quiet = false;
};

/// Options for io::convert that select the part of `info` that `output` names.
io::ConvertOptions selectPart(const io::RecordingInfo &info,
                              const OutputOptions &output);
/// Runs io::convert with progress, and says what it wrote.
void writeRecording(const io::Reader &input,
                    const io::detail::Calibration &calibration,
                    const OutputOptions &output, io::ConvertOptions options);

struct InfoOptions {
  InputOptions input;
  bool json = false;
};
void showInfo(const InfoOptions &options);

struct ConvertOptions {
  InputOptions input;
  OutputOptions output;
  std::optional<bool> scale;
  double multiply = 1;
};
void convertFile(const ConvertOptions &options);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_RECORDINGS_H
