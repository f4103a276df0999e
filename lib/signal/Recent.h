// Reusing a filter from one call to the next, since making one takes as long as
// a short call.

#ifndef DSPK_LIB_SIGNAL_RECENT_H
#define DSPK_LIB_SIGNAL_RECENT_H

#include "runtime/support/PerThread.h"

#include <algorithm>
#include <list>

namespace dspk::signal::detail {

/// The values of each kind that a thread keeps. More serve a longer bank of
/// filters, and take longer to search.
inline constexpr size_t kRecentValues = 16;

/// What `make` gives, unless the thread has lately asked for the same key. It
/// stays valid during the thread's next few requests.
template <typename Key, typename Make>
auto &recent(Key key, Make make) {
  auto &entries =
      dspk::detail::perThread<std::list<std::pair<Key, decltype(make())>>>();
  auto found = std::ranges::find_if(
      entries, [&](const auto &entry) { return entry.first == key; });
  if (found != entries.end())
    entries.splice(entries.begin(), entries, found);
  else
    entries.emplace_front(std::move(key), make());
  if (entries.size() > kRecentValues)
    entries.pop_back();
  return entries.front().second;
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_RECENT_H
