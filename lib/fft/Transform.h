// Transforms of the rows of arrays [B, C, N], of any length and in any layout.

#ifndef DSPK_LIB_FFT_TRANSFORM_H
#define DSPK_LIB_FFT_TRANSFORM_H

#include "lib/fft/Trips.h"

namespace dspk::fft::detail {

/// Rejects a length that is not positive, or that no memory could hold.
void checkLength(std::string_view call, int64_t length);

/// Transforms each row of `x`, cut or padded to `length`, and multiplies by
/// `scale`. `y` takes all the bins, or if `x` is real, perhaps only the first
/// length / 2 + 1.
void transform(Stream &stream, const View &x, const View &y, int64_t length,
               Direction direction = Direction::Forward, double scale = 1);

/// The real rows that have these first bins. Missing bins are zero.
void transformToReal(Stream &stream, const View &x, const View &y,
                     double scale);

/// One array: -i exp(-2 pi i k / length), for every k below `count`. They turn
/// real rows' spectra into those of their pairs, and back.
std::shared_ptr<const Tables> findUntanglingRoots(Device device,
                                                  ElementType type,
                                                  int64_t length,
                                                  int64_t count);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_TRANSFORM_H
