// What the calls on signals share: types, conversion and extension.

#ifndef DSPK_LIB_SIGNAL_SAMPLES_H
#define DSPK_LIB_SIGNAL_SAMPLES_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/Stream.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"

#include <complex>
#include <functional>
#include <optional>
#include <string_view>

namespace dspk::signal::detail {

using dspk::detail::arrange;
using dspk::detail::ceilDiv;
using dspk::detail::countWorkers;
using dspk::detail::splitAxis;
using dspk::detail::uploadReals;

/// The type of the array that a call returns for the signal `x`.
inline ElementType resultType(const View &x) {
  return isInteger(x.type()) ? ElementType::F32 : x.type();
}

/// The type of a weighted sum of `x`. Integers take the weights' precision.
inline ElementType weightedType(const View &x, const View &weights) {
  ElementType type = isInteger(x.type()) ? weights.type() : x.type();
  return isComplex(weights.type()) ? dspk::detail::complexType(type) : type;
}

/// The samples that a call takes.
enum class Numbers { Real, RealOrComplex };

/// Checks that `result` is a float of those `numbers`, and `x` of that type or
/// 16-bit counts. A complex result may also come from real samples.
void checkTypes(std::string_view call, const View &x, ElementType result,
                Numbers numbers = Numbers::Real);

/// Whether a matrix has its shorter stride along its first axis.
bool isColumnMajor(const View &matrix);

/// A dense matrix of the shape and memory order of `model`.
Array allocateLike(Stream &stream, const View &model, ElementType type);

/// A row-major copy as `type`, of an array on the stream's device.
Array denseCopy(Stream &stream, const View &array, ElementType type);

/// A vector without elements, for a kernel's optional array.
inline View noArray(Device device, ElementType type) {
  return View(static_cast<const void *>(nullptr), type, {0}, {}, device);
}

/// A matrix as `type`: itself, or else a converted copy.
class RealSamples {
public:
  RealSamples(Stream &stream, const View &x, ElementType type);
  const View &view() const { return samples; }

private:
  Array storage;
  View samples;
};

/// Work that fills the matrix `y` from the matrix `x`.
using MatrixWork = std::function<void(const View &x, const View &y)>;

/// Whether the channels of a complex [..., C] array lie side by side.
bool isInterleaved(const View &array);
/// Such an array as the real [..., 2 C], with each imaginary part after its
/// real part. A real array stays as it is.
View asRealChannels(const View &array);

/// Has `work`, which takes only real matrices, fill `y` from `x`. If `y` is
/// complex, it gets the channels of asRealChannels: in place where they are
/// interleaved, and in column-major copies otherwise. `x` may be `y`.
void onRealChannels(Stream &stream, const View &x, const View &y,
                    const MatrixWork &work);

/// y += factor * x, on matrices that are both real or both complex.
void addTo(Stream &stream, const View &x, const View &y, double factor = 1);

/// Fills the complex matrix `y` with a sum whose weights are complex. `apply`
/// makes that sum with their real parts alone, or with their imaginary parts.
void withComplexWeights(
    Stream &stream, const View &y,
    const std::function<void(bool isImaginary, const View &y)> &apply);

/// `count` pieces of `length` samples of the extended [T, C] signal, as
/// [count, length, C]. They start at `first`, and `apart` from each other.
struct Pieces {
  int64_t first;
  int64_t length;
  int64_t count = 1;
  int64_t apart = 0;
};
/// If there are `levels`, one for each channel, they are first taken off `x`.
/// Both are real, or both complex. `fill` is added beyond the ends.
Array extend(Stream &stream, const View &x, Extension extension,
             const Pieces &pieces, const std::optional<View> &levels = {},
             std::complex<double> fill = 0);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_SAMPLES_H
