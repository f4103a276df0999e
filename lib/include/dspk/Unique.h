// Searching an ascending vector, and finding the distinct elements of any.
//
// Arrays may have any real type and any strides. Their order is that of Sort.h:
// NaN is the largest, and the two zeros are equal. Positions are I64.

#ifndef DSPK_UNIQUE_H
#define DSPK_UNIQUE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

/// Of the elements that equal a value, whether it belongs before or after them.
enum class Side { Left, Right };

/// Where each of the vector `values` belongs in `sorted`, which has its type.
[[nodiscard]] Array searchSorted(Stream &stream, const View &sorted,
                                 const View &values, Side side = Side::Left);

struct UniqueOptions {
  /// Which parts of the result to find, beside its values.
  bool firsts = false, inverse = false, counts = false;
  /// Whether NaN equals NaN.
  bool equalNan = true;
};

struct Unique {
  /// In ascending order.
  Array values;
  /// Where each first occurs in the input.
  std::optional<Array> firsts;
  /// Which of them each element of the input is.
  std::optional<Array> inverse;
  std::optional<Array> counts;
};

/// The distinct elements of a vector, or rows of a matrix, which are ordered by
/// their first column that differs. It waits for the stream, to count them.
[[nodiscard]] Unique unique(Stream &stream, const View &x,
                            const UniqueOptions &options = {});

} // namespace dspk::primitives

#endif // DSPK_UNIQUE_H
