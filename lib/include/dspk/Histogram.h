// Counting the elements of a vector. Counts and positions are I64.

#ifndef DSPK_HISTOGRAM_H
#define DSPK_HISTOGRAM_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

/// How many of the F32, F64 or I16 `x` lie between each two of the ascending
/// `edges`, which for floats are rounded to their type. Each bin holds its
/// lower edge, and the last its upper edge too.
[[nodiscard]] Array histogram(Stream &stream, const View &x,
                              std::span<const double> edges);
/// The F64 sums of those elements' `weights`, which are F32 or F64.
[[nodiscard]] Array histogram(Stream &stream, const View &x,
                              std::span<const double> edges,
                              const View &weights);

/// How often each number occurs in the integers `x`, from 0 to its largest, or
/// in `minLength` bins if those are more. This waits for the stream, and
/// rejects a negative element.
[[nodiscard]] Array bincount(Stream &stream, const View &x,
                             int64_t minLength = 0);
/// The F64 sums of each number's `weights`, which are F32 or F64.
[[nodiscard]] Array bincount(Stream &stream, const View &x, const View &weights,
                             int64_t minLength = 0);

/// The keys equal to k are at order[offsets[k]] to order[offsets[k + 1] - 1].
struct Groups {
  Array order;
  Array offsets;
};

/// A stable sort of I32 or I64 keys in [0, `groups`), at a cost that grows with
/// the bits of that number. It waits for the stream, to reject any other key.
[[nodiscard]] Groups countingSort(Stream &stream, const View &keys,
                                  int64_t groups);

} // namespace dspk::primitives

#endif // DSPK_HISTOGRAM_H
