// The shapes that a matrix unit works in, and how a schedule covers a
// contraction with them.

#ifndef DSPK_PASSES_MATRIX_UNIT_H
#define DSPK_PASSES_MATRIX_UNIT_H

#include "passes/analysis/Contraction.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

namespace unit {
/// The threads that multiply together, and the subgroups of a `grouped`
/// product.
constexpr int64_t kThreads = 32, kGroup = 4;
/// A product is made of squares of 16 by 16. A thread has two neighbouring
/// elements in each quarter of each.
constexpr int64_t kSquare = 16, kQuarter = 8, kPair = 2;

/// The row and the column, within each quarter, of a thread's first element.
inline std::array<IndexExpr, 2> getCorner(const IndexExpr &thread) {
  return {floorDiv(thread, kQuarter / kPair),
          mod(thread, kQuarter / kPair) * kPair};
}

/// How far a thread's `element` of a product of `columns` lies from that
/// corner.
inline std::array<int64_t, 2> getPlace(int64_t element, int64_t columns) {
  int64_t quarter = element / kPair, across = columns / kQuarter;
  return {quarter / 2 / across * kSquare + quarter % 2 * kQuarter,
          quarter / 2 % across * kQuarter + element % kPair};
}

/// An operand's rows are lines of 128 bytes, in pieces of 16. Longer rows go on
/// in further planes of such lines.
constexpr int64_t kLineBytes = 128, kPieceBytes = 16;

/// The elements of an operand in so many bytes.
inline int64_t count(int64_t bytes, Type element) {
  return bytes * 8 / element.getIntOrFloatBitWidth();
}

/// The elements of a row that one instruction takes.
inline int64_t getStep(Type element) {
  return count((element.isF64() ? 4 : 2) * kPieceBytes, element);
}

/// Where an element of a line lies in its plane. The pieces of each line are
/// swizzled, so that those of one column fall in different banks. `compute`
/// builds an expression's value.
IndexExpr locate(OpBuilder &builder, Type element, const IndexExpr &row,
                 const IndexExpr &column,
                 function_ref<Value(const IndexExpr &)> compute);
} // namespace unit

/// A block of a `matrix` schedule. Its subgroups form a grid, and each computes
/// a box of the results. Each operand passes through several panels in shared
/// memory, of which some are filled while one is multiplied.
struct MatrixBlock {
  MatrixBlock(const Contraction &contraction, const Schedule &schedule);

  /// Why the schedule does not fit the unit; empty if it does.
  std::string findFault() const;

  int64_t countSubgroups() const { return subgroups[0] * subgroups[1]; }
  int64_t countRows(unsigned side) const { return subgroups[side] * box[side]; }
  /// The rows of an operand that one subgroup stages, and scales alike.
  int64_t getSlab(unsigned side) const {
    return countRows(side) / countSubgroups();
  }
  /// The type of a panel's elements, and the planes of lines that hold a chunk.
  Type getElement() const;
  int64_t countPlanes(unsigned side) const;
  /// A packed operand's copies take longer than a chunk's products.
  int64_t countPanels(unsigned side) const { return isPacked[side] ? 3 : 2; }
  /// All panels of both operands.
  int64_t countBytes() const;
  /// Whether so many results of each point can pass through the first operand's
  /// panels, on their way to memory.
  bool turnsResults(int64_t results) const;
  /// Whether it has the shape in which subgroups can multiply in groups.
  bool suitsGroups() const;

  Type type;
  /// Whether some values do not suit the unit: those that halves cannot hold,
  /// or that are not finite and would meet the zeros outside a band.
  bool hasVerdicts;
  /// The terms that a panel holds.
  int64_t chunk;
  /// For each side: the parts of its operand, the subgroups along it, and the
  /// results of one subgroup along it.
  std::array<int64_t, 2> parts{}, subgroups{1, 1}, box{1, 1};
  /// Whether a dispatch of its own first lays all the operand's panels out in
  /// the workspace, from where blocks only have to copy them.
  std::array<bool, 2> isPacked{};
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATRIX_UNIT_H
