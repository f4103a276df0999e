// Matrices whose rows are transformed: their types, layouts and batches.

#ifndef DSPK_LIB_FFT_ROWS_H
#define DSPK_LIB_FFT_ROWS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"
#include "lib/support/Arrays.h"

#include <functional>
#include <string_view>

namespace dspk::fft::detail {

using dspk::detail::bytesOf;
using dspk::detail::checkApart;
using dspk::detail::complexType;
using dspk::detail::imaginaryPart;
using dspk::detail::realPart;
using dspk::detail::realType;
using dspk::detail::workspaceBytes;

enum class Domain { Real, Complex, Either };

/// Checks that `x` is in `domain` and of the precision of `result`, or holds
/// 16-bit counts.
void checkInput(std::string_view call, const View &x, Domain domain,
                ElementType result);

/// Whether a row's elements are neighbours, as the fast kernels need.
inline bool hasDenseRows(const View &matrix) {
  return matrix.shape()[1] <= 1 || matrix.strides()[1] == 1;
}

/// A real matrix with dense rows of even length, as complex numbers. They are
/// usable only if isPairable(matrix).
View asPairs(const View &matrix);
bool isPairable(const View &matrix);

/// Copies rows, cut short or followed by zeros, between any layouts. Counts may
/// become numbers, and real numbers complex.
void pad(Stream &stream, const View &x, const View &y);

/// `x` as dense rows of `type` and `length`: itself, or else a copy.
class InputRows {
public:
  InputRows(Stream &stream, const View &x, ElementType type, int64_t length);
  operator const View &() const { return rows; }

private:
  Array storage;
  View rows;
};

/// Has `write` fill `y`, or dense rows that are then copied to it.
void writeRows(Stream &stream, const View &y,
               const std::function<void(const View &rows)> &write);

/// The fewest rows of `matrix` that are worth reading at once.
int64_t fewestRows(const View &matrix);

/// Calls `work` on runs of `rows`, few enough for a workspace of `rowBytes`
/// each. All but the last are multiples of `unit`.
void forEachBatch(Device device, int64_t rows, int64_t unit, int64_t rowBytes,
                  const std::function<void(int64_t begin, int64_t end)> &work);

/// The same, on the rows of an input and an output.
void forEachBatch(
    Device device, const View &x, const View &y, int64_t rowBytes,
    const std::function<void(const View &x, const View &y)> &work);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_ROWS_H
