// Bringing an array into the layout and the type that a fast kernel needs.

#ifndef DSPK_LIB_SUPPORT_ARRANGE_H
#define DSPK_LIB_SUPPORT_ARRANGE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::detail {

/// Copies between arrays of one rank and any strides on the stream's device.
/// Unlike Stream::copy it runs kernels, and so never waits for a GPU. Along
/// each axis, `from` is cut short or followed by zeros.
///
/// `to` is real or complex. `from` may have another precision, or be I16, U16
/// or I32, but is complex only if `to` is. Or else both have one 16-bit type.
void arrange(Stream &stream, const View &from, const View &to);

/// Stream::copy within a device. A GPU's driver copies one run of neighbours at
/// a time, so this runs a kernel for the types and devices that have one.
void copyStrided(Stream &stream, const View &from, const View &to);

/// Dense strides with which `axis` varies fastest, and the others as they do in
/// `model`.
Dims stridesAlong(const View &model, const Dims &shape, size_t axis);

/// A dense array whose axes lie in memory as those of `model` do.
Array allocateLike(Stream &stream, const View &model, ElementType type,
                   const Dims &shape);

} // namespace dspk::detail

#endif // DSPK_LIB_SUPPORT_ARRANGE_H
