// The hash of checksums and cache keys.

#ifndef DSPK_RUNTIME_SUPPORT_HASH_H
#define DSPK_RUNTIME_SUPPORT_HASH_H

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace dspk::detail {

/// XXH3-64.
uint64_t hashBytes(const void *bytes, size_t count);

inline uint64_t hashText(std::string_view text) {
  return hashBytes(text.data(), text.size());
}

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_HASH_H
