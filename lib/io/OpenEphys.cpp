// Open Ephys's binary format: structure.oebin describes each stream, whose
// interleaved int16 is in continuous/STREAM/continuous.dat.

#include "lib/io/Formats.h"
#include "lib/io/Json.h"
#include "lib/io/Support.h"
#include "runtime/support/Files.h"

namespace dspk::io::detail {
namespace {

namespace fs = std::filesystem;

/// Some forty thousand channels.
constexpr dspk::detail::FileLimit kIndexLimit = {"Open Ephys metadata", 16};

template <typename Read>
auto readIndex(const fs::path &oebin, Read read) {
  return readJson(dspk::detail::readFile(oebin, kIndexLimit), oebin.string(),
                  "Open Ephys structure file", read);
}

std::string folderOf(const Json &stream) {
  std::string folder = stream.at("folder_name");
  return folder.substr(0, folder.find_last_not_of("/\\") + 1);
}

/// Where `units` is empty, electrodes are in microvolts and the rest in volts.
double microvoltsIn(const std::string &units, bool isElectrode,
                    const fs::path &oebin) {
  if (units.empty())
    return isElectrode ? 1 : 1e6;
  if (units == "uV" || units == "µV" || units == "μV")
    return 1;
  if (units == "mV" || units == "V")
    return units == "V" ? 1e6 : 1e3;
  fail(ErrorCode::Unsupported, "'{}' has a channel in '{}', not in volts",
       oebin.string(), units);
}

RecordingInfo describeStream(const Json &stream, const fs::path &oebin) {
  const Json &channels = stream.at("channels");
  RecordingInfo info{.format = "openephys",
                     .channels = std::ssize(channels),
                     .rate = stream.at("sample_rate").get<double>(),
                     .type = ElementType::I16,
                     .unit = "uV",
                     .files = {oebin}};
  double claimed = stream.at("num_channels");
  if (channels.empty() || claimed != info.channels)
    fail(ErrorCode::InvalidData, "'{}' claims {} channels, but describes {}",
         oebin.string(), claimed, info.channels);
  for (const Json &channel : channels) {
    int64_t column = std::ssize(info.names);
    std::string name = channel.at("channel_name");
    auto mentions = [&](std::string_view word) {
      return name.find(word) != std::string::npos;
    };
    double gain = 1;
    if (mentions("SYNC")) {
      info.syncChannels.push_back(column);
    } else {
      bool isElectrode =
          !mentions("ADC") && !mentions("AUX") && !name.starts_with("AI");
      gain = channel.at("bit_volts").get<double>() *
             microvoltsIn(channel.value("units", ""), isElectrode, oebin);
      if (!isElectrode)
        info.auxiliaryChannels.push_back(column);
    }
    info.gains.push_back(gain);
    info.names.push_back(std::move(name));
  }
  // In a stream without electrodes, the other inputs are the signal.
  if (info.signalChannels().empty())
    info.auxiliaryChannels.clear();
  return info;
}

} // namespace

std::vector<std::string> openEphysStreams(const fs::path &oebin) {
  return readIndex(oebin, [](const Json &index) {
    std::vector<std::string> folders;
    for (const Json &stream : index.at("continuous"))
      folders.push_back(folderOf(stream));
    return folders;
  });
}

Opened openOpenEphys(const fs::path &oebin, const std::string &folder,
                     const OpenOptions &options) {
  RecordingInfo info = readIndex(oebin, [&](const Json &index) {
    for (const Json &stream : index.at("continuous"))
      if (folderOf(stream) == folder)
        return describeStream(stream, oebin);
    fail(ErrorCode::InvalidData, "'{}' does not list the stream '{}'",
         oebin.string(), folder);
  });
  return openInterleaved(oebin.parent_path() / "continuous" / folder /
                             "continuous.dat",
                         std::move(info), 0, options.warn);
}

} // namespace dspk::io::detail
