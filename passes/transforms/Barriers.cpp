#include "passes/transforms/Barriers.h"

#include "passes/Rewriting.h"

namespace dspk::compiler {

namespace {
/// The ways to touch an array. Threads that touch it in the same way need no
/// order, unless that is a phase's store. Between phases only one thread
/// stores.
enum Touch : uint8_t {
  Load = 1,
  Store = 2,
  LoneStore = 4,
  Add = 8,
  Min = 16,
  Max = 32
};
using Touched = llvm::SmallMapVector<Value, unsigned, 8>;

struct Inserter {
  function_ref<bool(Operation *)> isPhase;
  function_ref<bool(Value)> isShared;

  void collect(Operation *op, bool inPhase, Touched &touched) const;
  void separate(Operation &op, const Touched &next, Touched &pending) const;
  void visit(Block &block, Touched &pending) const;
};
} // namespace

static void merge(Touched &into, const Touched &other) {
  for (auto [array, ways] : other)
    into[array] |= ways;
}

static void pass(BarrierOp barrier, Touched &pending) {
  pending.remove_if([&](const auto &entry) {
    return barrier.getGlobal() || isa<OpResult>(entry.first);
  });
}

void Inserter::collect(Operation *op, bool inPhase, Touched &touched) const {
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      collect(&nested, inPhase || isPhase(op), touched);
  Value array = getAccessedArray(op);
  if (!array || !isShared(array) || isLive(op))
    return;
  if (auto accumulate = dyn_cast<AccumulateOp>(op))
    touched[array] |= StringSwitch<Touch>(accumulate.getFold())
                          .Case("add", Add)
                          .Case("min", Min)
                          .Default(Max);
  else
    touched[array] |= isa<LoadOp>(op) ? Load : inPhase ? Store : LoneStore;
}

static bool conflicts(Value array, unsigned earlier, unsigned later) {
  if (auto scratch = array.getDefiningOp<ScratchOp>();
      scratch && scratch.getAlternates())
    earlier &= ~Load;
  return earlier != 0 &&
         (earlier != later || later == Store || !llvm::has_single_bit(later));
}

void Inserter::separate(Operation &op, const Touched &next,
                        Touched &pending) const {
  bool needed = false, global = false;
  for (auto [array, ways] : next)
    if (conflicts(array, pending.lookup(array), ways)) {
      needed = true;
      global |= isa<BlockArgument>(array);
    }
  if (!needed)
    return;
  OpBuilder builder(&op);
  auto barrier = dyn_cast_if_present<BarrierOp>(op.getPrevNode());
  if (!barrier)
    barrier = BarrierOp::create(builder, op.getLoc());
  barrier.setGlobal(global || barrier.getGlobal());
  pass(barrier, pending);
}

void Inserter::visit(Block &block, Touched &pending) const {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto barrier = dyn_cast<BarrierOp>(op))
      pass(barrier, pending);
    // A barrier before a loop spares it one in every iteration.
    Touched next;
    collect(&op, false, next);
    separate(op, next, pending);
    if (op.getNumRegions() == 0 || isPhase(&op)) {
      merge(pending, next);
      continue;
    }
    // A loop's second round sees what the previous iteration left.
    for (int round = isa<LoopOp>(op) ? 2 : 1; round > 0; --round) {
      Touched after = pending;
      for (Region &region : op.getRegions())
        for (Block &nested : region) {
          Touched inside = pending;
          visit(nested, inside);
          merge(after, inside);
        }
      pending = after;
    }
  }
}

void insertBarriers(Block &block, function_ref<bool(Operation *)> isPhase,
                    function_ref<bool(Value)> isShared) {
  Touched pending;
  Inserter{isPhase, isShared}.visit(block, pending);
}

} // namespace dspk::compiler
