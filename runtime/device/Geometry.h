// Which memory a strided array covers.

#ifndef DSPK_RUNTIME_DEVICE_GEOMETRY_H
#define DSPK_RUNTIME_DEVICE_GEOMETRY_H

#include "dspk/View.h"

namespace dspk::detail {

/// The elements [begin, end) that hold an array, counted from its element
/// [0, ..., 0]. Both are 0 if the array is empty.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// Throws if the shape is negative, or the array too large for any address
/// space. Every View has passed this, so sums over its axes cannot overflow.
Extent extentOf(const Dims &shape, const Dims &strides);

inline Extent extentOf(const View &view) {
  return extentOf(view.shape(), view.strides());
}

inline uint64_t addressOf(const View &view) {
  return reinterpret_cast<uintptr_t>(view.address());
}

/// The axes from the smallest stride to the largest, by magnitude. Of equals,
/// the later comes first, as in row-major order.
Dims axesByStride(const Dims &strides);

/// Positive strides without gaps, for axes in the same order in memory.
Dims denseStridesLike(const View &view);

/// False only if every element has its own address.
bool mayOverlapItself(const View &view);

/// False only if no byte belongs to both. Exact but for contrived strides, so
/// interleaved views, such as two columns of one matrix, count as disjoint.
bool mayOverlap(const View &first, const View &second);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_DEVICE_GEOMETRY_H
