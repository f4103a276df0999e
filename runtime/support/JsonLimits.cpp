#include "runtime/support/JsonLimits.h"

#include "runtime/support/Diagnostics.h"

#include <vector>

namespace dspk::detail {

/// Values are copied, compared and printed by recursion, which takes stack.
static constexpr size_t kMaxDepth = 64;
/// An object keeps its members in order, so its time grows with their square.
static constexpr size_t kMaxMembers = 1 << 16;

void checkJsonLimits(std::string_view text, std::string_view name) {
  // Of each value that is open, and first of the text around them.
  std::vector<size_t> members = {0};
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char letter = text[i];
    if (quoted) {
      quoted = letter != '"';
      i += letter == '\\';
    } else if (letter == '"') {
      quoted = true;
    } else if (letter == '[' || letter == '{') {
      if (members.size() > kMaxDepth)
        fail(ErrorCode::InvalidData,
             "'{}' nests values past the limit of {} levels", name, kMaxDepth);
      members.push_back(0);
    } else if ((letter == ']' || letter == '}') && members.size() > 1) {
      members.pop_back();
    } else if (letter == ':' && members.size() > 1 &&
               ++members.back() > kMaxMembers) {
      fail(ErrorCode::InvalidData,
           "'{}' has an object past the limit of {} members", name,
           kMaxMembers);
    }
  }
}

} // namespace dspk::detail
