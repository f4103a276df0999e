// The four kinds of probe file.

#include "dspk/Probe.h"

#include "lib/io/Json.h"
#include "lib/io/MatFile.h"
#include "lib/io/PrbFile.h"
#include "lib/io/Support.h"
#include "runtime/support/Files.h"

#include <cmath>
#include <set>

namespace dspk::io {
namespace {

using namespace detail;

/// Over a hundred thousand contacts, as probeinterface writes them.
constexpr dspk::detail::FileLimit kTextLimit = {"a probe file", 64};

class ProbeBuilder {
public:
  explicit ProbeBuilder(std::string name) : name(std::move(name)) {}

  void addProbeInterface(const Json &document) {
    int64_t next = 0;
    for (const Json &part : document.at("probes")) {
      std::string units = part.value("si_units", "um");
      if (units != "um" && units != "mm" && units != "m")
        invalid(fmt::format("its positions are in '{}'", units));
      double scale = units == "um" ? 1 : units == "mm" ? 1e3 : 1e6;
      Json wiring = part.value("device_channel_indices", Json());
      Json shanks = part.value("shank_ids", Json());
      if (next > 0 && probe.wired == wiring.is_null())
        invalid("only some of its probes have 'device_channel_indices'");
      probe.wired = !wiring.is_null();

      std::string prefix = std::to_string(next) + ':';
      const Json &positions = part.at("contact_positions");
      for (size_t i = 0; i < positions.size(); ++i, ++next) {
        const Json &position = positions.at(i);
        if (position.size() != 2)
          invalid("its contacts do not lie in a plane; save its to_2d()");
        double channel = probe.wired ? wiring.at(i).get<double>() : next;
        if (channel != -1)
          add(channel,
              {scale * position[0].get<double>(),
               scale * position[1].get<double>()},
              prefix + (shanks.empty() ? "" : shanks.at(i).dump()));
      }
    }
  }

  /// Kilosort's lists, which count from 0 in JSON and from 1 in MATLAB.
  void addChannelMap(const MatVariables &lists, const std::string &xName,
                     const std::string &yName, int base) {
    auto list = [&](const std::string &key, size_t length) {
      auto found = lists.find(key);
      if (found == lists.end())
        invalid(fmt::format("it has no '{}'", key));
      if (length != 0 && found->second.size() != length)
        invalid(fmt::format("'{}' has {} entries, but 'chanMap' has {}", key,
                            found->second.size(), length));
      return std::span(found->second);
    };
    std::span channels = list("chanMap", 0);
    size_t count = channels.size();
    for (size_t i = 0; i < count; ++i)
      if (!lists.contains("connected") || list("connected", count)[i] != 0)
        add(channels[i] - base, {list(xName, count)[i], list(yName, count)[i]},
            lists.contains("kcoords")
                ? fmt::format("{}", list("kcoords", count)[i])
                : "");
  }

  void addKilosort(const Json &document) {
    MatVariables lists;
    for (const char *key : {"chanMap", "xc", "yc", "kcoords"})
      if (document.contains(key))
        document[key].get_to(lists[key]);
    addChannelMap(lists, "xc", "yc", 0);
  }

  void addChannelGroups(const Json &document) {
    for (const auto &[shank, group] : document.at("channel_groups").items()) {
      const Json &geometry = group.at("geometry");
      size_t i = 0;
      for (const Json &channel : group.at("channels")) {
        const Json &position = geometry.is_array()
                                   ? geometry.at(i++)
                                   : geometry.at(channel.dump());
        add(channel, {position.at(0), position.at(1)}, shank);
      }
    }
  }

  /// Numbers the shanks in the order of their labels.
  Probe finish() {
    if (probe.contacts.empty())
      invalid("it has no connected contacts");
    auto isBefore = [](const std::string &a, const std::string &b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    };
    std::vector sorted = labels;
    std::ranges::sort(sorted, isBefore);
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    for (size_t i = 0; i < labels.size(); ++i)
      probe.contacts[i].shank =
          std::ranges::lower_bound(sorted, labels[i], isBefore) -
          sorted.begin();
    return std::move(probe);
  }

  [[noreturn]] void invalid(std::string_view problem) const {
    fail(ErrorCode::InvalidData, "'{}' is not a valid probe file: {}", name,
         problem);
  }

private:
  void add(double channel, Position position, std::string shank) {
    if (!(channel >= 0 && channel <= INT32_MAX) || channel != trunc(channel))
      invalid(fmt::format("a contact is wired to channel {}, counting from 0",
                          channel));
    if (!used.insert(channel).second)
      invalid(fmt::format("two contacts are wired to channel {}", channel));
    if (!std::isfinite(position.x) || !std::isfinite(position.y))
      invalid(fmt::format("channel {} has no finite position", channel));
    probe.contacts.push_back({static_cast<int64_t>(channel), position});
    labels.push_back(std::move(shank));
  }

  std::string name;
  Probe probe;
  /// Each contact's shank, as the file calls it.
  std::vector<std::string> labels;
  std::set<double> used;
};

} // namespace

Probe readProbe(const std::filesystem::path &path) {
  std::string name = path.string();
  std::string extension = extensionOf(path);
  ProbeBuilder builder(name);
  if (extension == ".mat") {
    builder.addChannelMap(readMatFile(path, {"chanMap", "xcoords", "ycoords",
                                             "kcoords", "connected"}),
                          "xcoords", "ycoords", 1);
  } else if (extension == ".prb") {
    readJson(prbToJson(dspk::detail::readFile(path, kTextLimit), name), name,
             "probe file",
             [&](const Json &document) { builder.addChannelGroups(document); });
  } else if (extension == ".json") {
    readJson(dspk::detail::readFile(path, kTextLimit), name, "probe file",
             [&](const Json &document) {
               if (document.contains("probes"))
                 builder.addProbeInterface(document);
               else if (document.contains("chanMap"))
                 builder.addKilosort(document);
               else
                 builder.invalid("it has neither probeinterface's 'probes' nor "
                                 "Kilosort's 'chanMap'");
             });
  } else {
    builder.invalid("its name must end in .json, .mat or .prb");
  }
  return builder.finish();
}

} // namespace dspk::io
