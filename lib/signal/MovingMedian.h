// The median of every window, by the algorithm that suits its length.

#ifndef DSPK_LIB_SIGNAL_MOVINGMEDIAN_H
#define DSPK_LIB_SIGNAL_MOVINGMEDIAN_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::signal::detail {

/// Of each window of the matrix `x`, which is of any type that arrange() makes
/// into that of `y`. That is real, and not empty.
void findMedians(Stream &stream, const View &x, int64_t window, const View &y);

/// Of each box of `window` rows, and of the output's column and those at the
/// I32 `offsets` from it. Both matrices are row-major, and of one type.
void findBoxMedians(Stream &stream, const View &x, int64_t window,
                    const View &offsets, const View &y);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_MOVINGMEDIAN_H
