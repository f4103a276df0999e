// Groups of channels, given as a label for each.

#ifndef DSPK_LIB_SIGNAL_GROUPS_H
#define DSPK_LIB_SIGNAL_GROUPS_H

#include <cstdint>
#include <map>
#include <optional>
#include <span>

namespace dspk::signal::detail {

/// The first channel that shares its label with no other.
inline std::optional<size_t> findLoneChannel(std::span<const int64_t> labels) {
  std::map<int64_t, int> members;
  for (int64_t label : labels)
    ++members[label];
  for (size_t channel = 0; channel < labels.size(); ++channel)
    if (members[labels[channel]] == 1)
      return channel;
  return std::nullopt;
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_GROUPS_H
