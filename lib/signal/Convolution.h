// A convolution of any rank, and the ways to compute one.

#ifndef DSPK_LIB_SIGNAL_CONVOLUTION_H
#define DSPK_LIB_SIGNAL_CONVOLUTION_H

#include "dspk/Fir.h"

#include <bitset>

namespace dspk::signal::detail {

using AxisSet = std::bitset<kMaxRank>;

/// Along each axis, with K taps and zeros beyond the ends of `x`:
///
///   y[n] = sum over k of taps[K - 1 - k] * x[n + k - before]
///
/// The arrays have one rank. Unless a function says otherwise, they lie on the
/// stream's device, and the taps are row-major and of the sums' precision.
struct Convolution {
  View x;
  View taps;
  View y;
  Dims before;
  /// The axes along which each index of `x` has its own taps.
  AxisSet paired;

  /// The samples along `axis` that one output weighs.
  int64_t reach(size_t axis) const {
    return paired[axis] ? 1 : taps.shape()[axis];
  }

  /// The shape that `x` needs if the zeros after it also serve as those before.
  Dims paddedShape() const;

  /// The convolution that gives `part` of `y`, which starts at `first`. Its `x`
  /// has only the samples that it needs.
  Convolution restrictTo(const Dims &first, const View &part) const;
};

/// The zeros that precede the signal in a mode.
int64_t countZerosBefore(int64_t samples, int64_t taps, Mode mode);

/// arrange(), which here also takes I64 to I64.
void copyNumbers(Stream &stream, const View &from, const View &to);

/// The most axes along which a direct sum may have several taps.
inline constexpr size_t kMostDirectAxes = 3;

/// Sums directly, on copies of `x` that are each one long row. So it is as fast
/// for any shape, strides and type. All three arrays may also be I64. No axis
/// is paired.
void convolvePacked(Stream &stream, const Convolution &convolution);
double estimatePacked(const Convolution &convolution);

/// Multiplies the spectra of overlapping tiles. The taps may have any strides.
void convolveByTransforms(Stream &stream, const Convolution &convolution);
double estimateTransforms(const Convolution &convolution);

/// Whether a NaN or an infinity may reach outputs that do not weigh it.
enum class Spread { Free, Confined };

/// Chooses the way and the precision, for inputs of any type and strides that
/// may lie on the host.
void convolveFastest(Stream &stream, std::string_view call,
                     const Convolution &convolution, FirMethod method,
                     Spread spread);

/// Mends the ends of a direct convolution of vectors, where a NaN or an
/// infinity among the taps has weighed the zeros beyond `x`.
void confineTaps(Stream &stream, const Convolution &convolution);

/// fir() on [T, C] matrices, where `before` zeros precede the signal. The taps
/// may lie on the host, and are read there to choose the precision.
void filterChannels(Stream &stream, const View &x, const View &taps,
                    const View &y, int64_t before, FirMethod method,
                    const std::optional<View> &gain = {});

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_CONVOLUTION_H
