// When a weighted sum of F32 samples needs F64, and how it gets it.

#ifndef DSPK_LIB_SIGNAL_PRECISION_H
#define DSPK_LIB_SIGNAL_PRECISION_H

#include "dspk/Buffer.h"
#include "dspk/Fir.h"
#include "dspk/Stream.h"

#include <functional>

namespace dspk::signal::detail {

/// The most like terms that one F32 sum may take. They all round the same way,
/// so more would save F64 for longer filters, and could be off by 1e-4.
inline constexpr int64_t kLongestSingleSum = 2048;

/// Complex if `type` is, and else real, with the precision of `precision`.
ElementType withPrecision(ElementType type, ElementType precision);

/// About how many times as much a sum of so many terms rounds as one step does.
double growthOfRounding(int64_t terms);

/// Whether some row of a matrix on the host nearly sums to zero.
bool someRowCancels(const View &weights);

/// Whether `x` [T, C] has an offset or a drift that is far larger than its
/// roughness, and some row of `weights` cancels it. This looks at a few
/// samples. It waits for a GPU only in Mode::Valid, and only if the weights do
/// cancel. Weights on a GPU are not looked at, since every call would then have
/// to wait. A long sum `isDirect` unless an FFT takes it, and then rounds more.
bool cancelsOffset(Stream &stream, const View &x, const View &weights,
                   Mode mode = Mode::Valid, bool isDirect = true);
/// The same for rows of taps, which may be longer than the signal.
bool convolutionCancels(Stream &stream, const View &x, const View &taps,
                        Mode mode, bool isDirect);
/// The same for rows that mix the channels. On the host it tries them on a few
/// samples, and so sees whatever else they cancel.
bool mixCancels(Stream &stream, const View &x, const View &weights);

/// Whether `x` [T, C] is on the host, and wanders far beside its roughness, so
/// that no constant level can be taken off it.
bool showsDrift(const View &x);

bool hasFloat64(Stream &stream);

/// A real or complex vector or matrix, on the stream's device and with the
/// precision of `type`: itself, or else a copy. Integers stay as they are.
class WithPrecision {
public:
  WithPrecision(Stream &stream, const View &array, ElementType type);
  const View &view() const { return result; }
  operator const View &() const { return result; }

private:
  Array storage;
  View result;
};

/// Has `work` fill the matrix `y` from `x` through copies in double precision.
void computeInDouble(
    Stream &stream, const View &x, const View &y,
    const std::function<void(const View &x, const View &y)> &work);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_PRECISION_H
