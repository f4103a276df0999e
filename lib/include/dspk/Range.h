// A stretch of a signal.

#ifndef DSPK_RANGE_H
#define DSPK_RANGE_H

#include <cstdint>

namespace dspk {

/// The indices [begin, end).
struct Range {
  int64_t begin;
  int64_t end;
};

} // namespace dspk

#endif // DSPK_RANGE_H
