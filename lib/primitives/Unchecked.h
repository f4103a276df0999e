// The steps that the primitives build on, for arguments known to be right. None
// waits for the stream.

#ifndef DSPK_LIB_PRIMITIVES_UNCHECKED_H
#define DSPK_LIB_PRIMITIVES_UNCHECKED_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives::detail {

/// argsort() of each row, for keys in which only the lowest `bits` differ.
/// `positions` is a dense I64 [R, N].
void argsortRows(Stream &stream, const View &keys, int64_t bits,
                 const View &positions);

/// bincount() in exactly so many bins. Elements beyond them are ignored.
Array countValues(Stream &stream, const View &x, int64_t bins);

/// Zero, and then the prefix sums of an I64 vector.
Array offsetsOf(Stream &stream, const View &counts);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_UNCHECKED_H
