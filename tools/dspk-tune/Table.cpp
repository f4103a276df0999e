#include "tools/dspk-tune/Table.h"

#include "dspk/Error.h"
#include "runtime/support/Files.h"
#include "runtime/support/JsonLimits.h"

#include <cmath>

namespace dspk::tune {

using Json = nlohmann::ordered_json;

static constexpr const char *kFormat = "dspk-tuning-table";
static constexpr int kVersion = 1;
/// Some fifty thousand entries.
static constexpr detail::FileLimit kTableLimit = {"a tuning table", 16};

Table::Table(std::filesystem::path path, const std::string &target)
    : path(std::move(path)), contents({{"format", kFormat},
                                       {"version", kVersion},
                                       {"target", target},
                                       {"entries", Json::array()}}) {
  if (!std::filesystem::exists(this->path))
    return;
  std::string text = detail::readFile(this->path, kTableLimit);
  detail::checkJsonLimits(text, this->path.native());
  Json stored = Json::parse(text, nullptr,
                            /*allow_exceptions=*/false);
  auto refuse = [&](const std::string &why) {
    throw Error(ErrorCode::InvalidData, "'" + this->path.string() + "' " + why +
                                            "; choose another output");
  };
  if (!stored.is_object() || stored["format"] != kFormat ||
      !stored["entries"].is_array() ||
      !std::ranges::all_of(stored["entries"], &Json::is_object))
    refuse("is not a tuning table");
  if (stored["version"] != kVersion)
    refuse("has version " + stored["version"].dump());
  if (stored["target"] != target)
    refuse("is a table for " + stored["target"].dump() + ", not " + target);
  contents = std::move(stored);
}

void Table::record(const std::string &kernel, const SearchOptions &problem,
                   const Measurement &winner, const DeviceInfo &device,
                   std::string_view compilerVersion) {
  Json entry = {{"kernel", kernel},
                {"types", winner.variant->instance},
                {"layout", winner.variant->layout},
                {"sizes", problem.sizes},
                {"schedule", winner.variant->schedule},
                {"ms", std::round(winner.seconds * 1e7) / 1e4},
                {"device", device.model},
                {"compiler", compilerVersion}};
  Json &entries = contents["entries"];
  auto old = std::ranges::find_if(entries, [&](const Json &other) {
    return std::ranges::all_of(std::array{"kernel", "types", "layout", "sizes"},
                               [&](const char *key) {
                                 return other.value(key, Json()) == entry[key];
                               });
  });
  if (old == entries.end())
    entries.push_back(entry);
  else
    *old = entry;
}

void Table::save() const {
  detail::writeFileAtomically(path, contents.dump(2) + "\n");
}

} // namespace dspk::tune
