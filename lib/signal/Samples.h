// What the calls on real signals share: types, conversion and extension.

#ifndef DSPK_LIB_SIGNAL_SAMPLES_H
#define DSPK_LIB_SIGNAL_SAMPLES_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/Stream.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"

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
  return x.type() == ElementType::F64 ? ElementType::F64 : ElementType::F32;
}

/// Checks that `result` is F32 or F64, and `x` of that type or 16-bit counts.
void checkTypes(std::string_view call, const View &x, ElementType result);

/// Whether a matrix has its shorter stride along its first axis.
bool isColumnMajor(const View &matrix);

/// A dense matrix of the shape and memory order of `model`.
Array allocateLike(Stream &stream, const View &model, ElementType type);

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

/// `count` pieces of `length` samples of the extended [T, C] signal, as
/// [count, length, C]. They start at `first`, and `apart` from each other.
struct Pieces {
  int64_t first;
  int64_t length;
  int64_t count = 1;
  int64_t apart = 0;
};
/// If there are `levels`, one for each channel, they are first taken off `x`.
Array extend(Stream &stream, const View &x, Extension extension,
             const Pieces &pieces, const std::optional<View> &levels = {});

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_SAMPLES_H
