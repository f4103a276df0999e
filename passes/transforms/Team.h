// The threads that run one iteration of a kernel's `parallel` together.

#ifndef DSPK_PASSES_TRANSFORMS_TEAM_H
#define DSPK_PASSES_TRANSFORMS_TEAM_H

#include "passes/Passes.h"
#include "passes/transforms/Fold.h"

namespace dspk::compiler {

/// The name of the axis of lanes that numbers a team's threads.
inline constexpr StringLiteral kMemberAxis = "team.member";

/// Whether the schedule may deal out the iterations of `op`: it is a team, or a
/// reduction whose iterations store nothing that another could see.
bool isDealable(Operation *op);

/// Whether it does. A team is always dealt, if only to one worker.
bool isDealt(Operation *op, const Schedule &schedule);

/// The indices of a loop or `parallel`.
ValueRange getAxes(Operation *op);

/// The threads that the schedule gives to the iterations of `op`.
int64_t countMembers(Operation *op, const Schedule &schedule);

/// The most that it gives to anything inside `parallel`.
int64_t getTeamSize(ParallelOp parallel, const Schedule &schedule);

/// Reads and writes the scratch in which a scan keeps its state.
Values loadState(OpBuilder &builder, Location loc, ValueRange state,
                 TypeRange types);
void storeState(OpBuilder &builder, Location loc, ValueRange state,
                ValueRange values);

/// The team that runs an op of a tiled kernel. All its members run the code
/// between phases alike.
class Team {
public:
  explicit Team(Operation *op);

  int64_t getSize() const { return size; }
  const IndexExpr &getMember() const { return member; }
  /// The indices that tell the block's teams apart.
  ValueRange getPlace() const { return place; }

  /// Shared scratch with an array of `shape` for each team of the block.
  ScratchOp share(Location loc, Type element, bool complex,
                  ArrayRef<IndexExpr> shape, bool workspace = false) const;
  /// Turns an access to a team's array into one to all of that scratch.
  Formulas locate(Formulas access) const;

  struct Exchanged {
    /// The folds over the members before this one, and over all.
    Values before, total;
  };
  /// Folds a list of scalars of each member, all of whom must get here.
  Exchanged exchange(OpBuilder &builder, Location loc, const Fold &fold,
                     ValueRange values, const Recipe &recipe) const;
  /// The same for the total alone, which some GPUs have an instruction for.
  Values fold(OpBuilder &builder, Location loc, const Fold &fold,
              ValueRange values, const Recipe &recipe) const;

private:
  Values post(OpBuilder &builder, Location loc, ValueRange values,
              int64_t groupSize, unsigned indexBits) const;
  Exchanged exchangeGroups(OpBuilder &builder, Location loc, const Fold &fold,
                           ValueRange values, int64_t groupSize,
                           unsigned indexBits) const;

  ParallelOp lanes;
  int64_t size = 1;
  IndexExpr member;
  ValueRange place;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_TEAM_H
