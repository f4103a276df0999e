#include "passes/transforms/Hold.h"

#include "passes/Rewriting.h"
#include "passes/transforms/Shadow.h"

namespace dspk::compiler {

/// The array, and each plane of it, starts on a cache line.
static constexpr int64_t kLineBytes = 64;

/// Where the arrays that already lie in fast memory end.
static int64_t findFreeOffset(KernelOp kernel) {
  int64_t end = 0;
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    if (std::optional<uint64_t> offset = scratch.getOffset())
      end = std::max<int64_t>(end, *offset + scratch.getBytes());
  return static_cast<int64_t>(llvm::alignTo(end, kLineBytes));
}

/// Replaces an access to complex numbers by one to each of two planes.
static void splitParts(Operation *access, Value planes, Formulas formulas,
                       const IndexExpr &apart) {
  OpBuilder builder(access);
  Location loc = access->getLoc();
  Values loaded;
  for (size_t part : {0, 1}) {
    if (auto store = dyn_cast<StoreOp>(access))
      StoreOp::create(builder, loc, store.getValues().slice(part, 1), planes,
                      formulas);
    else
      loaded.push_back(
          LoadOp::create(builder, loc, planes, formulas, getAccessWidth(access))
              .getResult(0));
    formulas.indices.front() += apart;
  }
  replaceOp(access, loaded);
}

LogicalResult holdScratch(KernelOp kernel, const Machine &machine) {
  SmallVector<ScratchOp> all = collect<ScratchOp>(kernel);
  auto *found = llvm::find_if(all, [&](ScratchOp op) {
    return op.getWorkspace() && !op->hasAttr(kZeroedMark) &&
           (op.getShared() || !machine.isGpu);
  });
  if (found == all.end())
    return kernel.emitError("the schedule says 'hold', but a block shares no "
                            "scratch that the launch sizes");
  ScratchOp scratch = *found;
  ArrayType type = scratch.getType();
  // A CPU's vectors would have to be shuffled at every access to pairs.
  bool inPlanes =
      type.getComplex() && !machine.isGpu &&
      llvm::all_of(scratch->getUsers(), llvm::IsaPred<LoadOp, StoreOp>);
  int64_t elementBytes = type.getElementBytes() / (inPlanes ? 2 : 1);
  int64_t line = kLineBytes / elementBytes;
  IndexExpr plane = ceilDiv(countElements(getShape(scratch)), line) * line;
  int64_t offset = findFreeOffset(kernel);
  IndexExpr end = plane * type.getElementBytes() + offset;

  auto top = OpBuilder::atBlockBegin(kernel.getBody());
  Location loc = scratch.getLoc();
  RequireOp::create(top, loc, machine.heldBytes - end);
  if (machine.sizesFastMemory)
    HoldOp::create(top, loc, end);
  auto held = ScratchOp::create(top, loc, type.getElement(),
                                type.getComplex() && !inPlanes,
                                (machine.heldBytes - offset) / elementBytes);
  held.setOffset(offset);
  held.setShared(scratch.getShared());
  for (Operation *access : llvm::to_vector(scratch->getUsers())) {
    Formulas formulas = getFormulas(access);
    formulas.indices = {linearize(formulas.indices, getShape(scratch))};
    if (inPlanes) {
      splitParts(access, held, formulas, plane);
    } else {
      access->setOperand(0, held);
      setFormulas(access, formulas);
    }
  }
  scratch.erase();
  return success();
}

} // namespace dspk::compiler
