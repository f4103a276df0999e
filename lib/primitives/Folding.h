// Brings any axes of an array to the kernels of fold_functions.mlir, which fold
// the last axis of [A, R, N] in chunks.

#ifndef DSPK_LIB_PRIMITIVES_FOLDING_H
#define DSPK_LIB_PRIMITIVES_FOLDING_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <bitset>
#include <functional>

namespace dspk::primitives::detail {

using AxisSet = std::bitset<kMaxRank>;

/// As in fold_functions.mlir.
constexpr int64_t kFoldUnit = 16;

/// The `way` of fold_functions.mlir.
enum Way : uint8_t { kShared, kColumns, kSpaced };

/// One launch, which leaves a result for each chunk of so many `units`.
struct Pass {
  /// [A, R, N] and [A, R, K].
  View x, y;
  Way way;
  int64_t units;
  /// Whether `x` is the caller's, and whether `y` is. Otherwise they are the
  /// first field of partial results, and these are the distances to the next.
  bool isFirst, isLast;
  int64_t xField, yField;
};

struct Fold {
  /// Of a partial result.
  ElementType type;
  int64_t fields;
  std::function<void(const Pass &)> launch;
  /// The longest chunk on a device without teams, where one lane may add it up.
  int64_t longestOnCore = INT64_MAX;
};

/// Folds `axes` of `x` into `y`, which has the other axes. Neither is empty.
void foldAxes(Stream &stream, const Fold &fold, const View &x, AxisSet axes,
              const View &y);

/// What a search leaves to its last launch.
struct Search {
  /// [A, R, N] and [A, R].
  View x, y;
  Way way;
  /// For long rows, their partial results: `perSpan` of them for each `span`
  /// elements.
  std::optional<View> partials;
  int64_t perSpan = 0, span = 0;
};

/// For results that depend on the elements' order. If the rows are long, it
/// makes one pass of `fold` over them before it calls `finish`.
void searchAxes(Stream &stream, const Fold &fold, const View &x, AxisSet axes,
                const View &y,
                const std::function<void(const Search &)> &finish);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_FOLDING_H
