// Keeping some elements of a vector, in their order.
//
// `x` is F32, F64, I16, I32 or I64, and a mask is U8. Positions are I64. Each
// call waits for the stream once, to learn the size of its result.

#ifndef DSPK_COMPACT_H
#define DSPK_COMPACT_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <variant>

namespace dspk::primitives {

/// For floats it is rounded to their type. For integers it must be an integer
/// that their type holds.
using Threshold = std::variant<int64_t, double>;

/// The elements greater than `threshold`, which NaN never is.
[[nodiscard]] Array compactAbove(Stream &stream, const View &x,
                                 Threshold threshold);
/// Their positions.
[[nodiscard]] Array findAbove(Stream &stream, const View &x,
                              Threshold threshold);

/// The slices of an array along `axis`, where
/// `mask` is not zero. Here `x` may be of any type.
[[nodiscard]] Array compact(Stream &stream, const View &x, const View &mask,
                            size_t axis = 0);
/// The same for a mask in the shape of `x`, as a vector in row-major order.
[[nodiscard]] Array compactAll(Stream &stream, const View &x, const View &mask);
/// The positions where `mask` is not zero.
[[nodiscard]] Array find(Stream &stream, const View &mask);

} // namespace dspk::primitives

#endif // DSPK_COMPACT_H
