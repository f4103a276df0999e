// JSON files, with errors that name them.

#ifndef DSPK_LIB_IO_JSON_H
#define DSPK_LIB_IO_JSON_H

#include "runtime/support/Diagnostics.h"
#include "runtime/support/JsonLimits.h"

#include <nlohmann/json.hpp>

namespace dspk::io::detail {

using Json = nlohmann::ordered_json;

/// Returns read(document). If the text is not JSON, or lacks what `read` asks
/// of it, the error says that `name` is not a valid `kind`.
template <typename Read>
auto readJson(std::string_view text, std::string_view name,
              std::string_view kind, Read read) {
  dspk::detail::checkJsonLimits(text, name);
  try {
    return read(Json::parse(text));
  } catch (const Json::exception &error) {
    // It starts with an identifier in brackets.
    std::string_view message = error.what();
    dspk::detail::fail(ErrorCode::InvalidData, "'{}' is not a valid {}: {}",
                       name, kind, message.substr(message.find("] ") + 2));
  }
}

} // namespace dspk::io::detail

#endif // DSPK_LIB_IO_JSON_H
