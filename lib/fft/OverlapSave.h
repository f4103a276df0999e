// FIR filters by transforms of overlapping blocks.

#ifndef DSPK_LIB_FFT_OVERLAP_SAVE_H
#define DSPK_LIB_FFT_OVERLAP_SAVE_H

#include "dspk/Plan.h"

namespace dspk::fft::detail {

/// A plan for each promising method and length of block. Their operands are x
/// [T, C], the taps [K] or [K, C], y [T', C], and for counts a gain for each
/// channel. `before` zeros precede the signal. Estimates are as in Costs.h.
std::vector<Plan> overlapSavePlans(Device device, const Problem &problem,
                                   int64_t before);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_OVERLAP_SAVE_H
