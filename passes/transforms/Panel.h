// A box of values in fast memory, and the phase that fills or drains it.

#ifndef DSPK_PASSES_TRANSFORMS_PANEL_H
#define DSPK_PASSES_TRANSFORMS_PANEL_H

#include "passes/Rewriting.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

/// The values that one GPU thread may copy to or from a panel. Its copies are
/// unrolled, so more would take long to compile.
inline constexpr int64_t kMaxCopiesPerThread = 128;

class Panel {
public:
  /// Lays out the box that `coordinates` span in `phase`. `contiguous` is the
  /// one along which `source` has stride 1, and `facts` hold at the access.
  /// Fails unless the box is bounded and small.
  static FailureOr<Panel> plan(ParallelOp phase,
                               ArrayRef<IndexExpr> coordinates,
                               ArrayRef<IndexExpr> facts,
                               std::optional<size_t> contiguous,
                               ArrayType source, const Machine &machine);

  /// Declares the memory at the start of the block.
  void allocate(Type element, bool complex);
  Value getArray() const { return array; }

  /// Where the phase's own access finds its element.
  SmallVector<IndexExpr, 2> getIndices() const;

  /// One point of a copying phase.
  struct Point {
    SmallVector<IndexExpr> coordinates;
    /// Its place in the panel, and whether it has one.
    Formulas place;
    /// Whether the phase reaches it in this block and chunk.
    SmallVector<IndexExpr> isUsed;
  };

  /// Opens a phase over the box at `builder`, and leaves that at one point.
  Point enterCopy(OpBuilder &builder, Location loc) const;

private:
  struct Dimension {
    IndexExpr coordinate;
    int64_t first = 0;
    /// Its most values in any block, and its values in this one.
    int64_t extent = 0;
    IndexExpr used;
    /// Its length in memory.
    int64_t pitch = 0;
  };

  Panel(ParallelOp phase, const Machine &machine)
      : phase(phase), machine(machine) {}
  std::optional<size_t> findFastest() const;
  void planStrips();
  SmallVector<IndexExpr, 2> arrange(ArrayRef<IndexExpr> positions,
                                    const IndexExpr &strip) const;
  Point enterOnCpu(OpBuilder &builder, Location loc) const;
  Point enterOnGpu(OpBuilder &builder, Location loc) const;

  ParallelOp phase;
  Machine machine;
  /// In the source's order, with its contiguous side last.
  std::vector<Dimension> sides;
  /// Where the last side stood among the coordinates, if it was moved.
  std::optional<size_t> moved;
  /// The side that is contiguous in the panel.
  size_t inner = 0;
  /// The vector of the copy.
  int64_t width = 1;
  /// On a CPU, the inner side is cut into one strip for each value of this
  /// lane.
  Value stripLane;
  int64_t stripLength = 0;
  Value array;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_PANEL_H
