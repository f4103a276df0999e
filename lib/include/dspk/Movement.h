// Moving the elements of arrays of any type.

#ifndef DSPK_MOVEMENT_H
#define DSPK_MOVEMENT_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

/// y[c, r] = x[r, c].
void transpose(Stream &stream, const View &x, const View &y);
/// The same, into a dense row-major array.
[[nodiscard]] Array transpose(Stream &stream, const View &x);

/// The slices of an array along `axis`, at the I64
/// `indices`. A negative one counts from the end. This waits for the stream,
/// to reject any that is out of range.
[[nodiscard]] Array gather(Stream &stream, const View &x, const View &indices,
                           size_t axis = 0);

} // namespace dspk::primitives

#endif // DSPK_MOVEMENT_H
