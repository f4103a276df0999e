// Building lists for messages.

#ifndef DSPK_RUNTIME_SUPPORT_TEXT_H
#define DSPK_RUNTIME_SUPPORT_TEXT_H

#include <functional>
#include <string>
#include <string_view>

namespace dspk::detail {

template <typename Range, typename Print = std::identity>
std::string join(const Range &items, Print print = {},
                 std::string_view separator = ", ") {
  std::string text;
  std::string_view lead;
  for (const auto &item : items) {
    text += lead;
    text += std::invoke(print, item);
    lead = separator;
  }
  return text;
}

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_TEXT_H
