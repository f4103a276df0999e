// The transforms of fixed lengths that three_passes.mlir describes.

#ifndef DSPK_LIB_FFT_THREE_PASSES_H
#define DSPK_LIB_FFT_THREE_PASSES_H

#include "dspk/Kernel.h"
#include "lib/fft/Trips.h"

namespace dspk::fft::detail {

/// The outer and the inner twiddles; or nothing, unless `kernel` has this
/// length for `device`. Not all lengths fit every device's fast memory.
std::shared_ptr<const Tables> findThreePasses(const Kernel &kernel,
                                              Device device, ElementType real,
                                              int64_t length);

/// Transforms dense rows [B, C, length], if they are of such a length, and `y`
/// takes all the bins of complex ones or the first half of real ones.
bool tryThreePasses(Stream &stream, const View &x, const View &y,
                    int64_t length, Direction direction, double scale);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_THREE_PASSES_H
