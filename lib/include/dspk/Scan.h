// Prefix sums along an axis. Arrays are as in Reduce.h.

#ifndef DSPK_SCAN_H
#define DSPK_SCAN_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

struct ScanOptions {
  size_t axis = 0;
  /// Whether each sum stops before its own element.
  bool exclusive = false;
  /// U8, in the shape of `x`. The sum starts afresh wherever this is not zero.
  std::optional<View> starts;
};

/// `y` has the type and shape of `x`, so integers wrap.
void prefixSum(Stream &stream, const View &x, const View &y,
               const ScanOptions &options = {});
[[nodiscard]] Array prefixSum(Stream &stream, const View &x,
                              const ScanOptions &options = {});

} // namespace dspk::primitives

#endif // DSPK_SCAN_H
