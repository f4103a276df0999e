#include "tools/dspk-embed/Tables.h"

#include "runtime/support/Files.h"
#include "runtime/support/JsonLimits.h"

#include <nlohmann/json.hpp>

namespace dspk::embed {

using Json = nlohmann::json;

/// Whether `source` holds the symbol `@name`, or `@"name"`.
static bool names(std::string_view source, const std::string &name) {
  std::string symbol = '@' + name;
  for (size_t end = 0; (end = source.find(symbol, end)) != source.npos;) {
    end += symbol.size();
    unsigned char next = end < source.size() ? source[end] : ' ';
    if (!std::isalnum(next) && next != '_')
      return true;
  }
  return source.find("@\"" + name + '"') != source.npos;
}

std::string excerptTable(const std::string &path, std::string_view source) {
  std::string text = detail::readFile(path);
  detail::checkJsonLimits(text, path);
  Json table = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!table.contains("entries") || !table["entries"].is_array())
    return text;
  std::erase_if(
      table["entries"].get_ref<Json::array_t &>(), [&](const Json &entry) {
        return entry.contains("kernel") && entry["kernel"].is_string() &&
               !names(source, entry["kernel"]);
      });
  return table.dump(2) + '\n';
}

} // namespace dspk::embed
