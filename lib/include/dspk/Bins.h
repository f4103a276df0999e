// The order of a spectrum's bins, and the lengths that transform quickly, as in
// scipy.fft.

#ifndef DSPK_BINS_H
#define DSPK_BINS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::fft {

/// Rolls `x`, of any type and rank, so that the first element along each of
/// `axes` comes to the middle. The default is all axes. `y` does not overlap
/// it.
void fftShift(Stream &stream, const View &x, const View &y,
              const std::optional<Dims> &axes = {});
[[nodiscard]] Array fftShift(Stream &stream, const View &x,
                             const std::optional<Dims> &axes = {});

/// The way back, which differs for odd lengths.
void ifftShift(Stream &stream, const View &x, const View &y,
               const std::optional<Dims> &axes = {});
[[nodiscard]] Array ifftShift(Stream &stream, const View &x,
                              const std::optional<Dims> &axes = {});

/// The least length from `target` on that has no prime factor above 11, or for
/// a `real` transform none above 5.
int64_t nextFastLength(int64_t target, bool real = false);
/// The greatest such length up to `target`.
int64_t previousFastLength(int64_t target, bool real = false);

} // namespace dspk::fft

#endif // DSPK_BINS_H
