// Arrays [B, C, N] whose rows are transformed: their types, layouts and
// batches.

#ifndef DSPK_LIB_FFT_ROWS_H
#define DSPK_LIB_FFT_ROWS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "lib/support/TableCache.h"

#include <functional>
#include <string_view>

namespace dspk::fft::detail {

using namespace dspk::detail;

enum class Domain { Real, Complex, Either };

/// Checks that `x` is in `domain` and of the precision of `result`, or holds
/// 16-bit counts.
void checkInput(std::string_view call, const View &x, Domain domain,
                ElementType result);

/// The type with the precision of `result` that is complex only if `x` is.
inline ElementType sampleType(const View &x, ElementType result) {
  return isComplex(x.type()) ? complexType(result) : realType(result);
}

inline int64_t lengthOfRows(const View &array) {
  return array.shape()[array.rank() - 1];
}

/// Whether a row's elements are neighbours, as the fast kernels need.
inline bool hasDenseRows(const View &array) {
  return lengthOfRows(array) <= 1 || array.strides()[array.rank() - 1] == 1;
}

/// The first `length` elements of each row, or all if there are fewer.
inline View cutRows(const View &array, int64_t length) {
  return array.slice(array.rank() - 1, 0,
                     std::min(length, lengthOfRows(array)));
}

/// Real dense rows of even length, as complex numbers. They are usable only if
/// isPairable(rows).
View asPairs(const View &rows);
bool isPairable(const View &rows);

/// An array without elements, for a kernel's optional argument.
View absent(Device device, ElementType type, const Dims &shape);

/// Stretches of signals [B, T]: frame f has `width` samples from `first` + f
/// `hop` on. Samples beyond the signal are zero.
struct Frames {
  View signals;
  int64_t first, hop, width;
};
/// Dense rows as the frames of all the memory that they span.
Frames asFrames(const View &rows);

/// `x` as dense rows of `type`: itself, or else a copy. With a `length`, they
/// are cut short or followed by zeros.
class InputRows {
public:
  InputRows(Stream &stream, const View &x, ElementType type,
            std::optional<int64_t> length = {});
  const View &view() const { return rows; }
  operator const View &() const { return rows; }

private:
  Array storage;
  View rows;
};

/// The same as pairs of real samples, for an even `length`.
class PairedRows {
public:
  PairedRows(Stream &stream, const View &x, ElementType type, int64_t length);
  operator const View &() const { return pairs; }

private:
  Array storage;
  View pairs;
};

/// Has `write` fill `y`, or a contiguous array that is then copied to it.
void writeRows(Stream &stream, const View &y, bool isSuitable,
               const std::function<void(const View &rows)> &write);

/// The fewest rows that are worth taking from `array` at once.
int64_t fewestRows(const View &array);

/// Calls `work` on runs of `rows`, few enough for a workspace of `rowBytes`
/// each. All but the last are multiples of `unit`.
void forEachBatch(Device device, int64_t rows, int64_t unit, int64_t rowBytes,
                  const std::function<void(int64_t begin, int64_t end)> &work);

using RowWork = std::function<void(const View &x, const View &y)>;

/// The same, on the rows of an input and an output [B, C, *].
void forEachBatch(Device device, const View &x, const View &y, int64_t rowBytes,
                  const RowWork &work);

/// How some work wants the rows of its input.
struct RowForm {
  ElementType type;
  /// They are cut short or followed by zeros to suit.
  int64_t length;
  /// All that the work on one row touches, which bounds a batch.
  int64_t bytes;
};

/// The same, with each batch as two matrices whose rows are dense. Those are
/// the arrays themselves where that is possible, and otherwise copies.
void forEachMatrix(Stream &stream, const View &x, const View &y,
                   const RowForm &form, const RowWork &work);
/// For arrays of any rank, whose rows lie along `axis`.
void forEachMatrix(Stream &stream, const View &x, const View &y, size_t axis,
                   const RowForm &form, const RowWork &work);

/// Calls `work` on arrays of any rank as [B, C, *], with `axis` last.
void alongAxis(Stream &stream, const View &x, const View &y, size_t axis,
               const RowWork &work);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_ROWS_H
