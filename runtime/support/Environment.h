// Reading settings from the environment.

#ifndef DSPK_RUNTIME_SUPPORT_ENVIRONMENT_H
#define DSPK_RUNTIME_SUPPORT_ENVIRONMENT_H

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace dspk::detail {

/// Empty if the variable is not set.
inline std::string_view environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

/// Nothing unless all of `text` is a number that T can hold.
template <typename T>
std::optional<T> parseNumber(std::string_view text) {
  T value{};
  const char *end = text.data() + text.size();
  auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end)
    return std::nullopt;
  return value;
}

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_ENVIRONMENT_H
