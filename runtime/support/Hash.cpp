#include "runtime/support/Hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dspk::detail {

uint64_t hashBytes(const void *bytes, size_t count) {
  return XXH3_64bits(bytes, count);
}

} // namespace dspk::detail
