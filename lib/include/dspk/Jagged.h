// Rows of unequal length, held end to end.
//
// Row r is at offsets[r] to offsets[r + 1] - 1. Counts, offsets and indices are
// I64. Each call waits for the stream, to learn the size of its result, and
// rejects a count that is out of range.

#ifndef DSPK_JAGGED_H
#define DSPK_JAGGED_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

/// For each of the outputs of some items: the item, and which of its outputs.
struct Expansion {
  Array offsets;
  Array items;
  Array places;
};

/// Gives item r `counts[r]` outputs, so that a kernel can take one each.
[[nodiscard]] Expansion expand(Stream &stream, const View &counts);

/// Each slice of an array along `axis`, as often as `counts` says.
[[nodiscard]] Array repeat(Stream &stream, const View &x, const View &counts,
                           size_t axis = 0);

struct JaggedRows {
  Array values;
  Array offsets;
};

/// The first `lengths[r]` elements of each row of a matrix of any type.
[[nodiscard]] JaggedRows flattenRows(Stream &stream, const View &padded,
                                     const View &lengths);

/// A matrix in compressed sparse row form.
struct CsrMatrix {
  Array values;
  Array columns;
  Array offsets;
};

/// The elements of an F32, F64, I32 or I64 matrix that are not zero.
[[nodiscard]] CsrMatrix denseToCsr(Stream &stream, const View &x);

} // namespace dspk::primitives

#endif // DSPK_JAGGED_H
