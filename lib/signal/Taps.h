// Filters without feedback, with the state of the direct form.

#ifndef DSPK_LIB_SIGNAL_TAPS_H
#define DSPK_LIB_SIGNAL_TAPS_H

#include "dspk/Fir.h"
#include "lib/signal/Ratio.h"

namespace dspk::signal::detail {

/// The numerator, as a real vector if it is one.
View tapsOf(const Ratio &ratio);

/// Convolves the matrix `x` with taps that may lie on the host.
void applyTaps(Stream &stream, const View &x, const View &taps, const View &y,
               Mode mode);

/// Applies the numerator from the dense `state` [N, C], which it updates. Both
/// signals may be reversed views.
void runTaps(Stream &stream, const View &x, const Ratio &ratio, const View &y,
             const View &state);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_TAPS_H
