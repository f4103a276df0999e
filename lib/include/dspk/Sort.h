// Stable ascending sorts along an axis.
//
// Keys are a vector or a matrix of floats, or of integers of 32 or 64 bits, or
// of I16. As in NumPy, every NaN goes last and the two zeros are equal. In each
// result the sorted axis has stride 1.

#ifndef DSPK_SORT_H
#define DSPK_SORT_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <utility>

namespace dspk::primitives {

[[nodiscard]] Array sort(Stream &stream, const View &keys, size_t axis = 0);

/// The I64 positions that the sorted keys came from.
[[nodiscard]] Array argsort(Stream &stream, const View &keys, size_t axis = 0);

/// The sorted keys, and `values` in the same order. Those have the shape of the
/// keys, and any type of 4 or 8 bytes.
[[nodiscard]] std::pair<Array, Array> sortPairs(Stream &stream,
                                                const View &keys,
                                                const View &values,
                                                size_t axis = 0);

struct TopOptions {
  size_t axis = 0;
  /// Whether to take the largest, or else the smallest.
  bool largest = true;
};

/// The `k` largest elements from the largest down, or the smallest from the
/// smallest up, and their I64 positions. NaN counts as the largest, and of
/// equal elements the earlier goes first.
[[nodiscard]] std::pair<Array, Array>
topK(Stream &stream, const View &x, int64_t k, const TopOptions &options = {});

} // namespace dspk::primitives

#endif // DSPK_SORT_H
