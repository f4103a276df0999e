// Arrays of any rank and layout, as batches of dense rows along one axis.

#ifndef DSPK_LIB_SUPPORT_ROW_BATCHES_H
#define DSPK_LIB_SUPPORT_ROW_BATCHES_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <functional>
#include <string_view>

namespace dspk::detail {

/// Checks that the argument `x` of `call` has this axis.
void checkAxis(std::string_view call, const View &x, size_t axis);

/// Checks that arrange() takes `x` to a result of `type`.
void checkSamples(std::string_view call, const View &x, ElementType type);

/// A dense array whose axes lie in memory as those of `model` do.
Array allocateLike(Stream &stream, const View &model, ElementType type,
                   const Dims &shape);

/// How some work wants the rows of its input.
struct RowForm {
  ElementType type;
  /// They are cut short or followed by zeros to suit.
  int64_t length;
  /// All that the work on one row touches, which bounds a batch.
  int64_t bytes;
};

using RowWork = std::function<void(const View &x, const View &y)>;

/// Calls `work` on matrices whose rows are dense, and hold `x` and `y` along
/// `axis`. They are the arrays themselves where that is possible, and otherwise
/// copies. The other axes must match.
void forEachRowBatch(Stream &stream, const View &x, const View &y, size_t axis,
                     const RowForm &form, const RowWork &work);

} // namespace dspk::detail

#endif // DSPK_LIB_SUPPORT_ROW_BATCHES_H
