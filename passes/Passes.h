// The passes, and the pipeline that they make. A pass fails with an error when
// the schedule cannot apply, and says in a remark why it declines something
// optional.

#ifndef DSPK_PASSES_PASSES_H
#define DSPK_PASSES_PASSES_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Machine.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

/// Everything that tells one variant of a kernel from another.
struct Recipe {
  /// `real`, then the kernel's other generic types in order.
  SmallVector<Type> types;
  /// The fast case; null for the general variant.
  FastAttr fastCase;
  /// Sizes that are constant beyond those of the case and the schedule.
  std::map<std::string, int64_t> fixedSizes;
  Schedule schedule;
  Machine machine;
  /// Whether constant scratch that the target cannot hold moves to the
  /// workspace. If not, the variant fails.
  bool spills = true;
  /// Whether it is for launches of given sizes, and so may be larger to be
  /// fast.
  bool hasKnownSizes = false;

  unsigned getIndexBits() const {
    return machine.isGpu && !schedule.wide ? 32 : 64;
  }
};

/// The kernel's fast cases. One that lists none has row-major arrays as its
/// own.
SmallVector<FastAttr> getFastCases(KernelOp kernel);

/// The value that `recipe` gives a size, if any.
std::optional<int64_t> getFixedSize(BlockArgument size, const Recipe &recipe);

/// Refuses a kernel that is too large for the passes, and drops what is only
/// there for the checker.
LogicalResult admit(KernelOp kernel, const Recipe &recipe);

/// Replaces `real`, `bits` and the generic types. The first step of specialize.
LogicalResult chooseTypes(KernelOp kernel, const Recipe &recipe);

/// Fixes types, sizes and layout. Leaves one `parallel` of loops and teams,
/// with short constant ones unrolled and multiply-adds contracted.
LogicalResult specialize(KernelOp kernel, const Recipe &recipe);

/// Splits parallel axes into blocks, lanes, registers and a vector, and loops
/// into chunks. A block becomes a sequence of phases, each a `parallel lanes`.
LogicalResult tile(KernelOp kernel, const Recipe &recipe);

/// Deals teams and reductions to lanes, registers and a vector. Where threads
/// then work together, it shares their scratch and places their barriers.
LogicalResult split(KernelOp kernel, const Recipe &recipe);

/// Passes the schedule's arrays through fast memory, in phases of their own.
LogicalResult stage(KernelOp kernel, const Recipe &recipe);

/// Where a GPU's threads accumulate into one float, has them accumulate
/// integers into a shadow of its array instead.
LogicalResult shadow(KernelOp kernel, const Recipe &recipe);

/// Gives each access the conditions that keep it in range, unless they are
/// provable. Later passes trust these conditions alone.
LogicalResult guard(KernelOp kernel, const Recipe &recipe);

/// Gives register tiles an interior version without guards.
LogicalResult partition(KernelOp kernel, const Recipe &recipe);

/// Widens the values that vary along the vector axis.
LogicalResult vectorize(KernelOp kernel, const Recipe &recipe);

/// Unrolls register tiles through their loops, then rolls and unrolls those.
LogicalResult jam(KernelOp kernel, const Recipe &recipe);

/// Makes lanes threads or loops, with barriers between the phases on a GPU.
LogicalResult map(KernelOp kernel, const Recipe &recipe);

/// Turns private scratch with constant indices into values.
LogicalResult promote(KernelOp kernel, const Recipe &recipe);

/// Lays out the workspace. So that it stays small, a bounded number of workers
/// then share the blocks, and a finishing dispatch settles what they
/// accumulated there.
LogicalResult spill(KernelOp kernel, const Recipe &recipe);

/// On a read or write: an axis, one step along which memory is soon wanted.
inline constexpr StringLiteral kAheadHint = "dspk.ahead";

/// Turns formulas into arithmetic, and accesses into flat reads and writes.
LogicalResult flatten(KernelOp kernel, const Recipe &recipe);

/// Replaces what a target would need a library for by inline arithmetic.
LogicalResult expand(KernelOp kernel, const Recipe &recipe);

struct NamedPass {
  StringLiteral name;
  LogicalResult (*run)(KernelOp, const Recipe &);
};

/// The passes from source to the portable form, in order.
ArrayRef<NamedPass> getPipeline();

/// Runs the pipeline, verifying the kernel after each pass. With `last` given,
/// stops after the pass of that name. Makes the schedule `wide` if the kernel
/// needs that.
LogicalResult lower(KernelOp kernel, Recipe &recipe, StringRef last = {});

} // namespace dspk::compiler

#endif // DSPK_PASSES_PASSES_H
