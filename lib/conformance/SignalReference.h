// The kernels of kernels_src/signal as plain float64 loops. Signals are [T, C].

#ifndef DSPK_LIB_CONFORMANCE_SIGNAL_REFERENCE_H
#define DSPK_LIB_CONFORMANCE_SIGNAL_REFERENCE_H

#include "lib/conformance/Tensor.h"

namespace dspk::conformance {

/// The valid convolution of `x`, extended by zeros, with taps [K] or [F, K].
/// The result is [T', C] or [F, T', C], in the taps' type.
Expected referenceFir(const Tensor &x, const Tensor &taps, int64_t before,
                      int64_t after);

/// Multiplies each channel by its gain.
Tensor applyGain(Tensor x, const Tensor &gain);

Expected referenceMovingPower(const Tensor &z, int64_t window, double scale);

} // namespace dspk::conformance

#endif // DSPK_LIB_CONFORMANCE_SIGNAL_REFERENCE_H
