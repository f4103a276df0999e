// What the primitives share: their arrays as rows, and those cut into chunks.

#ifndef DSPK_LIB_PRIMITIVES_ROWS_H
#define DSPK_LIB_PRIMITIVES_ROWS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::primitives::detail {

using dspk::detail::ceilDiv;
using dspk::detail::checkArray;
using dspk::detail::reject;

/// A caller's vector or matrix as [R, N], where N counts its `axis`. Errors
/// name the library's `call`, and its parameter `name`.
View rowsOf(std::string_view call, std::string_view name, const View &array,
            size_t axis);

void checkVector(std::string_view call, std::string_view name,
                 const View &array);
void checkType(std::string_view call, std::string_view name, const View &array,
               std::initializer_list<ElementType> allowed);
/// F32, F64, I32 or I64.
void checkNumbers(std::string_view call, std::string_view name,
                  const View &array);

/// The shape of a vector or matrix without `axis`.
Dims shapeWithout(const View &array, size_t axis);
/// A vector as itself, and a single number as a vector of one.
View asVector(const View &array);
/// An array in the shape of `model`, whose `axis` has stride 1.
Array allocateAlong(Stream &stream, ElementType type, const View &model,
                    size_t axis);

/// The same bits as signed integers, with a last axis for C128's two.
View asWords(const View &array);
/// The same, but C128 stays as it is.
View asWholeWords(const View &array);
/// The same for integers alone.
inline View signedOrReal(const View &array) {
  return isInteger(array.type()) ? asWords(array) : array;
}
/// The `flip` of fold_functions.mlir, with which asWords() keeps the order.
int64_t flipOf(ElementType type);

/// Whether it is the columns of the matrix that have stride 1, and not its
/// rows.
bool isColumnMajor(const View &matrix);

/// For kernels that are fast only along rows of stride 1: the matrix itself, or
/// a row-major copy of a column-major one.
class RowMajor {
public:
  RowMajor(Stream &stream, const View &matrix);
  const View &view() const { return rows; }

private:
  Array storage;
  View rows;
};

/// Calls `write` on the matrix itself, or on a row-major stand-in for a
/// column-major one, which it then copies there.
void writeRowMajor(Stream &stream, const View &matrix,
                   const std::function<void(const View &)> &write);

/// Whether a unit runs many teams at once, as a GPU's does, and not one lane of
/// vectors.
bool hasTeams(Device device);

/// The kernels take the length of a chunk as a multiple G of this, and so know
/// that chunks start as aligned as their rows.
constexpr int64_t kChunkUnit = 256;
/// Counts within a chunk must fit in 32 bits.
constexpr int64_t kLongestChunk = 1 << 24;

/// How each row is cut.
struct Chunks {
  int64_t units;
  int64_t count;
};
/// Enough chunks to keep the device busy, of at most `longest` elements.
Chunks cutRows(Device device, const View &rows,
               int64_t longest = kLongestChunk);
/// The same for a kernel whose every chunk clears and adds up a histogram.
Chunks cutRowsForCounting(Device device, const View &rows);

/// Waits for the stream, and gives the last element of an I64 vector.
int64_t readLast(Stream &stream, const View &vector);

/// The least and largest of a vector of integers other than U64, which must not
/// be empty. It waits for the stream.
std::pair<int64_t, int64_t> readRange(Stream &stream, const View &vector);

/// The largest of a vector of integers, which must not be empty, if none is
/// negative; and else one that is. It waits for the stream.
int64_t readLargest(Stream &stream, const View &vector);

/// gather(), for indices that are known to be in range.
Array gatherUnchecked(Stream &stream, const View &x, const View &indices,
                      size_t axis);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_ROWS_H
