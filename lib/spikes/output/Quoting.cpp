#include "lib/spikes/output/Quoting.h"

#include <fmt/core.h>

#include <bit>

namespace dspk::spikes::detail {

static bool isSurrogate(uint32_t code) {
  return code >= 0xD800 && code < 0xE000;
}

/// Removes the first character. A byte that is not UTF-8 becomes a surrogate,
/// as in Python's names of files.
static uint32_t takeCharacter(std::string_view &bytes) {
  auto lead = static_cast<uint8_t>(bytes[0]);
  size_t length = std::countl_one(lead);
  if (length >= 2 && length <= 4 && length <= bytes.size()) {
    constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t code = lead & (0x7F >> length);
    size_t taken = 1;
    for (; taken < length && (bytes[taken] & 0xC0) == 0x80; ++taken)
      code = code << 6 | (bytes[taken] & 0x3F);
    if (taken == length && code >= kLeast[length] && code <= 0x10FFFF &&
        !isSurrogate(code)) {
      bytes.remove_prefix(length);
      return code;
    }
  }
  bytes.remove_prefix(1);
  return length == 0 ? lead : 0xDC00 + lead;
}

static bool isPlain(uint32_t code, std::string_view special) {
  return code >= ' ' && code <= '~' &&
         special.find(static_cast<char>(code)) == special.npos;
}

std::string toHtml(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    uint32_t code = takeCharacter(bytes);
    if (code < ' ' || (code > '~' && code < 0xA0) || isSurrogate(code))
      code = 0xFFFD;
    if (isPlain(code, "&<>\"'"))
      text += static_cast<char>(code);
    else
      text += fmt::format("&#{};", code);
  }
  return text;
}

std::string toPythonString(std::string_view bytes) {
  std::string text = "'";
  while (!bytes.empty()) {
    uint32_t code = takeCharacter(bytes);
    if (isPlain(code, "\\'="))
      text += static_cast<char>(code);
    else if (code <= 0xFFFF)
      text += fmt::format("\\u{:04x}", code);
    else
      text += fmt::format("\\U{:08x}", code);
  }
  return text + "'";
}

} // namespace dspk::spikes::detail
