// The radix sort itself, for the calls that are built on it.

#ifndef DSPK_LIB_PRIMITIVES_RADIX_H
#define DSPK_LIB_PRIMITIVES_RADIX_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives::detail {

/// argsort() of each row, for keys in which only the lowest
/// `bits` differ. `positions` is I64 [R, N].
void argsortRows(Stream &stream, const View &keys, int64_t bits,
                 const View &positions);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_RADIX_H
