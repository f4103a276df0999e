// One side of a contraction, on its way from memory to the matrix unit.

#ifndef DSPK_PASSES_MATRIX_OPERAND_H
#define DSPK_PASSES_MATRIX_OPERAND_H

#include "passes/matrix/Unit.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// Where a thread of a `matrix` schedule stands.
struct MatrixThread {
  MatrixThread(const Contraction &contraction, const MatrixBlock &block,
               const Recipe &recipe)
      : contraction(contraction), block(block), recipe(recipe) {}

  /// Moves to the block with these coordinates; those left out are 0.
  void enter(DenseMap<Value, IndexExpr> coordinates);
  int64_t getBlockSize(Value axis) const {
    return recipe.schedule.get(getName(axis)).getBlockSize();
  }
  IndexExpr countBlocks(Value axis) const {
    return ceilDiv(extents.lookup(axis), getBlockSize(axis));
  }
  /// Moves `point` along the axes of `side`, by as much as `row` of a block
  /// does.
  void locate(unsigned side, const IndexExpr &row,
              DenseMap<Value, IndexExpr> &point) const;
  IndexExpr getNumber() const { return subgroup * unit::kThreads + member; }
  /// The terms that a block goes through for sums of `count`.
  IndexExpr getSpan(const IndexExpr &count) const;

  const Contraction &contraction;
  const MatrixBlock &block;
  const Recipe &recipe;
  /// The block's coordinates and first point, and the length of each axis.
  DenseMap<Value, IndexExpr> place, origin, extents;
  /// The terms of one sum, and those that the block goes through. A band has
  /// more of the latter.
  IndexExpr terms, span;
  IndexExpr subgroup, member;
};

/// Each subgroup stages a slab of the operand's rows. It fetches a chunk of
/// them into registers, and later commits those to a panel.
///
/// A panel's row has the terms of each part in turn. For `f32`, those are the
/// high halves and then the low ones, or else the floats.
class MatrixOperand {
public:
  /// `builder` is in the block's body now, and in a phase from then on.
  MatrixOperand(const MatrixThread &thread, unsigned side, OpBuilder &builder,
                Location loc);

  /// Private scratch for each load.
  using Fetched = Values;
  Fetched declareFetched();
  void fetch(const Fetched &fetched, const IndexExpr &chunk);

  /// Fills the chunk's panel for the unit, or its image in the workspace. Where
  /// the unit cannot take all values, each slab gets a verdict, as in Halves.h.
  void commit(const Fetched &fetched, const IndexExpr &chunk);
  /// Fills the panel with the values as they are.
  void commitWhole(const Fetched &fetched, const IndexExpr &chunk);

  /// The panels of a packed operand, over all blocks and chunks.
  IndexExpr countImages() const { return countElements(getImageShape()); }
  /// Gives the coordinates of a block that has the image of this number, and
  /// the chunk.
  std::pair<DenseMap<Value, IndexExpr>, IndexExpr>
  findImage(IndexExpr number) const;
  /// Starts to copy a chunk's image to its panel.
  void copy(const IndexExpr &chunk);

  /// The verdict on one of the slabs of a chunk's panel.
  Value loadVerdict(const IndexExpr &chunk, const IndexExpr &slab);
  Value getPanels() const { return panels.panels; }
  /// Where a row starts in a chunk's panel, if it is a multiple of 8.
  IndexExpr locateRow(const IndexExpr &chunk, const IndexExpr &row) const;
  /// How far from there the terms of each of a part's instructions start.
  SmallVector<int64_t> listSteps(int64_t part, bool low) const;

  /// Two neighbouring values, as `commitWhole` left them.
  Values loadPair(const IndexExpr &chunk, const IndexExpr &row, int64_t part,
                  const IndexExpr &term);
  /// What holds where a place in the panel has a term of the sum.
  SmallVector<IndexExpr> isTerm(const IndexExpr &chunk, const IndexExpr &row,
                                const IndexExpr &term) const;

private:
  /// A thread's consecutive terms of one row.
  struct Run {
    IndexExpr row, first;
    /// Those of each part.
    SmallVector<Values, 3> values;
  };

  bool isTaps() const;
  void dealSlab();
  std::pair<IndexExpr, IndexExpr> locate(const IndexExpr &rowRound,
                                         const IndexExpr &termRound) const;
  IndexExpr getInner(const IndexExpr &chunk, const IndexExpr &row,
                     const IndexExpr &term) const;
  IRMapping bind(const IndexExpr &chunk, const IndexExpr &row,
                 const IndexExpr &term);
  SmallVector<Run, 0> evaluate(const Fetched &fetched, const IndexExpr &chunk);
  SmallVector<IndexExpr> getImageShape() const;
  /// The memory that holds a chunk's panel and verdicts, and its number there.
  struct Place {
    Value panels, verdicts;
    IndexExpr number;
  };
  Place getPanel(const IndexExpr &chunk) const;
  Place getImage(const IndexExpr &chunk) const;
  Formulas locateElements(const Place &place, const IndexExpr &row,
                          const IndexExpr &column, size_t count);
  void store(ValueRange values, const Place &place, const IndexExpr &row,
             const IndexExpr &column);
  void storeWhole(ArrayRef<Run> runs, const Place &place);
  void storeHalves(ArrayRef<Run> runs, const Place &place, Value scale);

  const MatrixThread &thread;
  const MatrixBlock &block;
  unsigned side;
  const Contraction::Side &operand;
  OpBuilder &builder;
  Location loc;
  Value inner;
  /// In shared memory, and for a packed operand in the workspace too.
  Place panels, images;
  int64_t panelElements;
  /// The length of a run, the threads along the rows and along the terms, and
  /// whether neighbouring threads are the latter.
  int64_t run = 1, rowThreads = 1, termThreads = 1;
  bool goesAlongTerms = false;
  int64_t rowRounds = 1, termRounds = 1;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATRIX_OPERAND_H
