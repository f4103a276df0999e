// The tables of the kernels that transform in a team's scratch.

#ifndef DSPK_LIB_FFT_TWIDDLES_H
#define DSPK_LIB_FFT_TWIDDLES_H

#include "dspk/Kernel.h"

namespace dspk::fft::detail {

/// As butterflies.mlir describes them.
struct Twiddles {
  Array outer;
  Array inner;
};

/// Whether `kernel` has this length for `device`. Not all fit every device's
/// fast memory. `real` is F32 or F64.
bool fitsScratch(const Kernel &kernel, Device device, ElementType real,
                 int64_t length);

/// For a length that fits. They last for ever, and any stream may use them.
const Twiddles &twiddlesFor(Device device, ElementType real, int64_t length);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_TWIDDLES_H
