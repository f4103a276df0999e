// dspk info

#include "lib/commands/Recordings.h"

#include "lib/commands/Progress.h"
#include "lib/io/Json.h"
#include "lib/io/Support.h"
#include "runtime/support/Text.h"

#include <ranges>
#include <set>

namespace dspk::cli {
namespace {

using io::detail::Json;

/// A longer list is cut short for people.
constexpr size_t kListedItems = 8;

Json toJson(const io::RecordingInfo &info) {
  Json json = {{"format", info.format},
               {"channels", info.channels},
               {"samples", info.samples},
               {"rate", info.rate ? Json(*info.rate) : Json()},
               {"dtype", io::dtypeName(info.type)},
               {"sync_channels", info.syncChannels}};
  auto addIfKnown = [&](const char *key, const auto &list) {
    if (!list.empty())
      json[key] = list;
  };
  if (info.shape)
    json["shape"] = std::vector(info.shape->begin(), info.shape->end());
  addIfKnown("auxiliary_channels", info.auxiliaryChannels);
  addIfKnown("names", info.names);
  addIfKnown("unit", info.unit);
  addIfKnown("units", info.units);
  addIfKnown(info.unit == "uV" ? "gain_uv" : "gains", info.gains);
  addIfKnown("offsets", info.offsets);
  for (auto [x, y] : info.positions)
    json["geometry"].push_back(std::isnan(x) ? Json() : Json{x, y});
  for (int64_t shank : info.shanks)
    json["shanks"].push_back(shank < 0 ? Json() : Json(shank));
  addIfKnown("delays", info.delays);
  for (auto [sample, missing] : info.gaps)
    json["gaps"].push_back({{"sample", sample}, {"missing", missing}});
  return json;
}

Json toJson(const io::Probe &probe) {
  Json json = {{"format", "probe"},
               {"channels", probe.contacts.size()},
               {"wired", probe.wired}};
  for (const io::Contact &contact : probe.contacts) {
    json["channel_map"].push_back(contact.channel);
    json["geometry"].push_back({contact.position.x, contact.position.y});
    json["shanks"].push_back(contact.shank);
  }
  return json;
}

void printField(std::string_view name, std::string_view value) {
  if (!value.empty())
    fmt::print("{:<10} {}\n", name, value);
}

template <typename T>
std::string abridge(const std::vector<T> &list) {
  std::span shown(list.data(), std::min(list.size(), kListedItems));
  std::string text = detail::join(
      shown, [](const T &item) { return fmt::format("{}", item); });
  if (shown.size() < list.size())
    text += fmt::format(", ... {}", list.back());
  return text;
}

std::string rangeOf(const std::vector<double> &values, std::string_view unit) {
  if (values.empty())
    return "";
  auto [least, most] = std::ranges::minmax(values);
  return least == most ? fmt::format("{:.6g} {}", least, unit)
                       : fmt::format("{:.6g} to {:.6g} {}", least, most, unit);
}

void printGeometry(const std::vector<io::Contact> &contacts) {
  std::vector<double> x, y;
  std::set<int64_t> shanks;
  for (const io::Contact &contact : contacts) {
    x.push_back(contact.position.x);
    y.push_back(contact.position.y);
    shanks.insert(contact.shank);
  }
  if (!contacts.empty())
    printField("geometry",
               fmt::format("{} contacts on {} shank{}; x {}, y {}", x.size(),
                           shanks.size(), shanks.size() == 1 ? "" : "s",
                           rangeOf(x, "um"), rangeOf(y, "um")));
}

void print(const io::RecordingInfo &info) {
  printField("format", info.format);
  printField("channels", std::to_string(info.channels));
  printField("samples", std::to_string(info.samples));
  if (info.shape)
    printField("shape", toString(*info.shape));
  printField("rate", info.rate ? fmt::format("{} Hz", *info.rate) : "unknown");
  if (info.rate)
    printField("duration", formatDuration(info.samples / *info.rate));
  printField("dtype", io::dtypeName(info.type));
  printField("names", abridge(info.names));
  printField("sync", abridge(info.syncChannels));
  printField("auxiliary", abridge(info.auxiliaryChannels));

  std::vector<double> gains, delays;
  std::vector<io::Contact> contacts;
  for (int64_t channel : info.signalChannels()) {
    if (!info.gains.empty())
      gains.push_back(info.gains[channel]);
    if (!info.delays.empty())
      delays.push_back(info.delays[channel]);
    if (!info.positions.empty())
      contacts.push_back({channel, info.positions[channel],
                          info.shanks.empty() ? 0 : info.shanks[channel]});
  }
  printField("unit", info.units.empty() ? info.unit : abridge(info.units));
  printField("gain", rangeOf(gains, io::detail::trim(info.unit + " a count")));
  printField("delays", rangeOf(delays, "samples"));
  printGeometry(contacts);
  for (const io::Gap &gap : info.gaps | std::views::take(kListedItems))
    printField("gap", io::detail::describeGap(gap));
  if (info.gaps.size() > kListedItems)
    printField("gaps", fmt::format("{} in all", info.gaps.size()));
}

void print(const io::Probe &probe) {
  printField("format", "probe");
  printField("wiring", probe.wired ? "given" : "not given");
  printGeometry(probe.contacts);
}

} // namespace

void showInfo(const InfoOptions &options) {
  auto show = [&](const auto &subject) {
    if (!options.json)
      return print(subject);
    // A table's names need not be UTF-8.
    fmt::print("{}\n", toJson(subject).dump(-1, ' ', false,
                                            Json::error_handler_t::replace));
  };
  std::string extension = io::detail::extensionOf(options.input.path);
  if (extension == ".json" || extension == ".mat" || extension == ".prb")
    show(io::readProbe(options.input.path));
  else
    show(io::describe(options.input.path, options.input.open));
}

} // namespace dspk::cli
