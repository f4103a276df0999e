// The methods that find order statistics, and the choice among them.

#ifndef DSPK_LIB_PRIMITIVES_SELECTION_H
#define DSPK_LIB_PRIMITIVES_SELECTION_H

#include "lib/primitives/Ranks.h"

namespace dspk::primitives::detail {

/// The longest row that select.mlir holds in scratch.
constexpr int64_t kLongestShortRow = 1024;
/// The longest that select_lanes.mlir holds in registers.
constexpr int64_t kLongestLaneRow = 32;

/// Rows of F32, F64 or I16, copied if need be so that select() reads them fast.
/// Its results are F64 for F64, and otherwise F32.
class SelectableRows {
public:
  SelectableRows(Stream &stream, const View &matrix);
  const View &view() const { return rows; }

private:
  Array storage;
  View rows;
};

/// What is ordered: the elements of some rows, or their distances from
/// `centres`, which are pairs [2, R] as in select_functions.mlir, and zero by
/// default.
struct Population {
  View rows;
  bool absolute = false;
  std::optional<View> centres;
};

/// `y` is [P, Q, R]: one or both parts of the Q statistics of each row.
void select(Stream &stream, const Population &population, const Ranks &ranks,
            const View &y);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_SELECTION_H
