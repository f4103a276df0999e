// Going through several arrays together, in the order in which the first lies
// in memory.

#ifndef DSPK_LIB_ARRAYS_WALK_H
#define DSPK_LIB_ARRAYS_WALK_H

#include "dspk/View.h"

#include <functional>

namespace dspk::arrays::detail {

/// A GPU's kernels count in 32 bits, so no launch takes more elements.
inline constexpr int64_t kLongestLaunch = int64_t{1} << 30;

/// A positive divisor as `quotient` in operand_functions.mlir takes it. It is
/// exact where both it and the dividend have at most 31 bits.
struct Divisor {
  explicit Divisor(uint64_t divisor);
  int64_t shift, multiplier;
};

/// The axes of an array that is written and of up to three that broadcast to
/// it, merged where all allow that. The written one has the slot 0, and its
/// strides are positive and rise from axis to axis.
class Walk {
public:
  static constexpr size_t kSlots = 4;

  struct Axis {
    int64_t length = 1;
    std::array<int64_t, kSlots> strides{};
  };

  /// A slot may be null. The arrays must outlive the walk, and not be empty.
  explicit Walk(const std::array<const View *, kSlots> &arrays);

  size_t rank() const { return count; }
  /// Beyond the rank, axes have one element.
  const Axis &axis(size_t index) const { return axes[index]; }
  int64_t size() const;
  /// The element at which an array's walk starts.
  int64_t start(size_t slot) const { return starts[slot]; }

  /// Whether the walk takes an array's elements one after the other.
  bool isDense(size_t slot) const;
  /// Whether it takes one element over and over.
  bool isConstant(size_t slot) const;
  /// Whether it takes neighbours of an array only rows apart.
  bool isTransposed(size_t slot) const;

  /// The array, such that row-major order is the walk's.
  View view(size_t slot) const;
  /// A dense one as a matrix of one row, of a type that divides its own.
  View row(size_t slot, ElementType type) const;

  /// Calls `visit` with consecutive parts of at most so many elements. Each
  /// takes the first axes whole, and a range of the next.
  void forEachPiece(int64_t most,
                    const std::function<void(const Walk &)> &visit) const;

private:
  std::array<const View *, kSlots> arrays;
  std::array<int64_t, kSlots> starts{};
  std::array<Axis, kMaxRank> axes;
  size_t count = 0;
};

} // namespace dspk::arrays::detail

#endif // DSPK_LIB_ARRAYS_WALK_H
