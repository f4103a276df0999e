// A launch may have millions of blocks, so the workspace has a part for each of
// a few workers, and each worker runs consecutive blocks.
//
// On a CPU that also orders the floats that blocks accumulate into one array.
// The first worker adds into the array, and each other into a copy of its own.
// Only the sizes count the workers, so no thread count changes the bits.
//
// Integers need no order, but atomics are slow. So where their terms are many,
// every worker counts in a copy.

#include "passes/transforms/Spill.h"

#include "passes/Passes.h"
#include "passes/analysis/Ranges.h"
#include "passes/transforms/Fold.h"
#include "passes/transforms/Guard.h"
#include "passes/transforms/Hold.h"
#include "passes/transforms/Ownership.h"
#include "passes/transforms/Shadow.h"

namespace dspk::compiler {

/// All the workers' parts, unless one alone is larger. More keeps a GPU busy
/// with longer scratch, and takes the memory from the caller.
static constexpr int64_t kWorkspaceBytes = 256 << 20;
/// More workers even out the load on more cores, but each starts with a cold
/// cache.
static constexpr int64_t kCpuWorkers = 128;
/// The same for the threads of all of a GPU's workers: twice what a large one
/// runs at once.
static constexpr int64_t kGpuThreads = 1 << 19;
/// A worker's part starts on a cache line of its own.
static constexpr int64_t kLineBytes = 128;
/// The terms that a worker must have for each element of its copies. Fewer use
/// more cores, and make one core clear and merge more.
static constexpr int64_t kTermsPerCopied = 64;
/// What a block's terms count as at most, which keeps their product in range.
static constexpr int64_t kMaxBlockTerms = 1 << 24;
/// The elements that a CPU's finishing block settles. More makes starting it
/// cheaper, and fewer let more cores share a small array.
static constexpr int64_t kSettledByCpuBlock = 1024;

void evict(SmallVector<ScratchOp> all, int64_t room, int64_t alignment) {
  llvm::erase_if(all, std::mem_fn(&ScratchOp::getWorkspace));
  llvm::stable_sort(all, [](ScratchOp a, ScratchOp b) {
    return std::pair(!a.getExact(), a.getBytes()) <
           std::pair(!b.getExact(), b.getBytes());
  });
  for (ScratchOp scratch : all) {
    room -= llvm::alignTo(scratch.getBytes(), alignment);
    if (room < 0 && !scratch.getExact())
      scratch.setWorkspace(true);
  }
}

namespace {
/// An argument that a CPU's blocks accumulate into.
struct Contested {
  Value array;
  StringRef fold;
  /// Those of the workers after the `direct` ones.
  Value copies;
};

class Spiller {
public:
  Spiller(KernelOp kernel, const Recipe &recipe);
  bool hasWork() const {
    return !parts.empty() || !contested.empty() || !settles.empty();
  }
  void run();

private:
  IndexExpr getStride(Value array) const;
  IndexExpr countPartBytes() const;
  void findCounts();
  IndexExpr countTermsPerCopied() const;
  IndexExpr countWorkers() const;
  IndexExpr locate(Value array, const IndexExpr &part,
                   ArrayRef<IndexExpr> indices) const;
  ScratchOp createFlat(Value array, const IndexExpr &elements);
  void redirect(Value array, Value flat, const IndexExpr &part,
                Operation *within);

  Operation *gatherBody();
  LoopOp loopOverBlocks(Operation *body);
  void accumulateInCopies(LoopOp loop);
  Values mergeCopies(const Contested &target, ArrayRef<IndexExpr> indices,
                     ValueRange held);
  void settleAll(
      Value array, IndexExpr &finishing,
      function_ref<Values(ArrayRef<IndexExpr> indices, ValueRange held)> fold);
  IndexExpr finish();
  void flattenScratch();

  KernelOp kernel;
  const Recipe &recipe;
  OpBuilder builder;
  Location loc;
  GridOp grid;
  IndexExpr blocks, workers, worker, thread;
  /// The workers that accumulate into the arguments themselves.
  IndexExpr direct = 1;
  /// Whether `contested` holds integers, and not floats.
  bool counts = false;
  /// The scratch of which each worker has a part.
  SmallVector<ScratchOp> parts;
  SmallVector<Contested> contested;
  SmallVector<SettleOp> settles;
};
} // namespace

Spiller::Spiller(KernelOp kernel, const Recipe &recipe)
    : kernel(kernel), recipe(recipe), builder(kernel), loc(kernel.getLoc()),
      grid(*kernel.getOps<GridOp>().begin()), blocks(grid.getIndices().front()),
      settles(collect<SettleOp>(kernel)) {
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    if (scratch.getWorkspace() && !scratch.getExact() &&
        !scratch->hasAttr(kZeroedMark))
      parts.push_back(scratch);
  for (auto &[array, ops] : findFloatAccumulations(kernel))
    if (!recipe.machine.isGpu && isa<BlockArgument>(array) &&
        !ops.front().getOwned())
      contested.push_back({array, ops.front().getFold()});
  if (!recipe.machine.isGpu && recipe.hasKnownSizes && contested.empty())
    findCounts();
}

void Spiller::findCounts() {
  auto adds = [](Operation *access) {
    auto op = dyn_cast<AccumulateOp>(access);
    return op && op.getFold() == "add" && !op.getOwned();
  };
  for (Value argument : kernel.getBody()->getArguments())
    if (isa<ArrayType>(argument.getType()) && !argument.use_empty() &&
        llvm::all_of(argument.getUsers(), adds))
      contested.push_back({argument, "add"});
  counts = !contested.empty();
}

/// Whether each of a GPU's threads has an `array` of its own.
static bool isPerThread(Value array) {
  auto scratch = array.getDefiningOp<ScratchOp>();
  return scratch && !scratch.getShared() && !scratch->hasAttr(kZeroedMark);
}

/// The elements from one worker's part of `array` to the next's.
IndexExpr Spiller::getStride(Value array) const {
  int64_t line = kLineBytes / getArrayType(array).getElementBytes();
  int64_t copies = isPerThread(array) ? GridOp(grid).getThreads() : 1;
  return ceilDiv(countElements(getShape(array)) * copies, line) * line;
}

/// Threads take turns element by element, so that their accesses coalesce.
IndexExpr Spiller::locate(Value array, const IndexExpr &part,
                          ArrayRef<IndexExpr> indices) const {
  IndexExpr place = linearize(indices, getShape(array));
  if (recipe.machine.isGpu && isPerThread(array))
    place = place * GridOp(grid).getThreads() + thread;
  return part * getStride(array) + place;
}

IndexExpr Spiller::countPartBytes() const {
  IndexExpr bytes;
  auto add = [&](Value array) {
    bytes += getStride(array) * getArrayType(array).getElementBytes();
  };
  for (ScratchOp scratch : parts)
    add(scratch);
  for (const Contested &target : contested)
    add(target.array);
  return bytes;
}

/// Roughly how many terms a block gives `op`, as far as sizes tell.
static IndexExpr countTerms(Operation *op) {
  IndexExpr terms = std::max<int64_t>(getAccessWidth(op), 1);
  while (auto loop = op->getParentOfType<LoopOp>()) {
    op = loop;
    Operation *outermost =
        loop->getParentOfType<KernelOp>().getBody()->findAncestorOpInBlock(*op);
    std::optional<IndexExpr> most =
        getBound(loop.getCount(), Side::Upper, outermost);
    if (!most || most->contains(isComputed))
      most = getConstantBound(loop.getCount(), Side::Upper).value_or(1);
    terms = min(terms * max(min(*most, kMaxBlockTerms), 1), kMaxBlockTerms);
  }
  return terms;
}

/// The terms of a launch, for each element of one set of copies.
IndexExpr Spiller::countTermsPerCopied() const {
  IndexExpr terms, copied;
  for (const Contested &target : contested) {
    copied += getStride(target.array);
    for (Operation *access : target.array.getUsers())
      terms += countTerms(access);
  }
  return floorDiv(blocks * min(terms, kMaxBlockTerms), copied);
}

IndexExpr Spiller::countWorkers() const {
  if (parts.empty() && contested.empty())
    return blocks;
  IndexExpr most =
      min(floorDiv(kWorkspaceBytes, max(countPartBytes(), 1)),
          recipe.machine.isGpu ? kGpuThreads / GridOp(grid).getThreads()
                               : kCpuWorkers);
  // A load or store would miss what the copies hold.
  for (const Contested &target : contested)
    if (!llvm::all_of(target.array.getUsers(), llvm::IsaPred<AccumulateOp>))
      return 1;
  if (!contested.empty() && !counts)
    most = min(most, floorDiv(countTermsPerCopied(), kTermsPerCopied));
  return max(min(most, blocks), 1);
}

ScratchOp Spiller::createFlat(Value array, const IndexExpr &elements) {
  auto top = OpBuilder::atBlockBegin(kernel.getBody());
  ArrayType type = getArrayType(array);
  return ScratchOp::create(top, array.getLoc(), type.getElement(),
                           type.getComplex(), ArrayRef(elements),
                           /*workspace=*/true);
}

/// Points the accesses to `array` at one part of `flat`.
void Spiller::redirect(Value array, Value flat, const IndexExpr &part,
                       Operation *within) {
  for (Operation *access : llvm::to_vector(array.getUsers())) {
    if (!within->isAncestor(access))
      continue;
    Formulas formulas = getFormulas(access);
    formulas.indices = {locate(array, part, formulas.indices)};
    access->setOperand(0, flat);
    setFormulas(access, formulas);
  }
}

/// Puts what a block does into a branch that is always taken, so that it moves
/// as one op. Leaves the builder before it.
Operation *Spiller::gatherBody() {
  Block *top = kernel.getBody();
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    scratch->moveBefore(&top->front());
  builder.setInsertionPoint(top->getTerminator());
  auto always = TestOp::create(builder, loc, ArrayRef<IndexExpr>());
  auto body = scf::IfOp::create(builder, loc, always);
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(top->begin(), always->getIterator())))
    if (!isa<RequireOp, GridOp, ScratchOp, SettleOp>(op))
      op.moveBefore(body.thenYield());
  builder.setInsertionPoint(body);
  return body;
}

LoopOp Spiller::loopOverBlocks(Operation *body) {
  // The first workers take one block more.
  IndexExpr share = floorDiv(blocks, workers), rest = mod(blocks, workers);
  IndexExpr first = worker * share + min(worker, rest);
  auto loop = LoopOp::create(
      builder, loc, "worker.block",
      min(share + max(min(rest - worker, 1), 0), blocks - first), ValueRange());
  auto inside = OpBuilder::atBlockBegin(loop.getBody());
  Value block = IndexOp::create(inside, loc, first + Atom(loop.getIndex()));
  for (BlockIdOp id : collect<BlockIdOp>(body))
    replaceOp(id, block);
  body->moveBefore(loop.getYield());
  // The next block reuses what the threads share.
  if (!collect<BarrierOp>(body).empty())
    BarrierOp::create(inside, loc, /*global=*/true);

  Formulas counts = getFormulas(grid);
  if (counts.indices.size() > 1)
    counts.indices.back() = (share + 2) * (counts.indices.back() + 1);
  setFormulas(grid, counts);
  return loop;
}

/// Gives the workers after the direct ones a version of `loop` of their own.
void Spiller::accumulateInCopies(LoopOp loop) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(loop);
  auto branch = scf::IfOp::create(builder, loc,
                                  TestOp::create(builder, loc, worker - direct),
                                  /*withElseRegion=*/true);
  loop->moveBefore(branch.elseYield());
  builder.setInsertionPoint(branch.thenYield());
  Operation *later = builder.clone(*loop);
  builder.setInsertionPoint(later);
  for (Contested &target : contested) {
    IndexExpr stride = getStride(target.array);
    target.copies = createFlat(target.array, (workers - direct) * stride);
    redirect(target.array, target.copies, worker - direct, later);
    ArrayType type = getArrayType(target.array);
    // Only the negative zero leaves both zeros as they are.
    Value identity = target.fold == "add" && !counts
                         ? createConstant(builder, loc, type.getElement(), -0.0)
                         : Fold(kernel, target.fold)
                               .getIdentity(builder, loc, type.getElement())
                               .front();
    createLoop(builder, loc, "worker.clear", stride, {},
               [&](const IndexExpr &element, ValueRange) {
                 StoreOp::create(
                     builder, loc, Values(type.getParts(), identity),
                     target.copies,
                     Formulas{{(worker - direct) * stride + element}, {}});
                 return Values();
               });
  }
}

Values Spiller::mergeCopies(const Contested &target,
                            ArrayRef<IndexExpr> indices, ValueRange held) {
  auto merge = [&](const IndexExpr &copy, ValueRange earlier) {
    auto later =
        LoadOp::create(builder, loc, target.copies,
                       Formulas{{locate(target.array, copy, indices)}, {}});
    return Fold(kernel, target.fold)
        .apply(builder, loc, earlier, later.getResults());
  };
  return createLoop(builder, loc, "worker.merge", workers - direct, held, merge)
      .getResults();
}

/// Replaces each element of `array` by its `fold`, and raises `finishing` to
/// the blocks that this takes.
void Spiller::settleAll(
    Value array, IndexExpr &finishing,
    function_ref<Values(ArrayRef<IndexExpr>, ValueRange)> fold) {
  bool isGpu = recipe.machine.isGpu;
  int64_t each = isGpu ? grid.getThreads() : kSettledByCpuBlock;
  IndexExpr elements = countElements(getShape(array));
  finishing = max(finishing, ceilDiv(elements, each));
  IndexExpr first = worker * each + thread;
  createLoop(
      builder, loc, "worker.settle", min(elements - first, isGpu ? 1 : each),
      {}, [&](const IndexExpr &step, ValueRange) {
        Formulas place;
        for (Value index : delinearize(
                 builder, loc, IndexOp::create(builder, loc, first + step),
                 getShape(array)))
          place.indices.push_back(IndexExpr::of(index));
        auto held = LoadOp::create(builder, loc, array, place);
        StoreOp::create(builder, loc, fold(place.indices, held.getResults()),
                        array, place);
        return Values();
      });
}

/// Makes the code of the finishing dispatch, and counts its blocks.
IndexExpr Spiller::finish() {
  IndexExpr finishing;
  for (SettleOp settle : settles) {
    settleAll(settle.getArray(), finishing,
              [&](ArrayRef<IndexExpr> indices, ValueRange held) {
                return readSettled(builder, settle, indices, held);
              });
    settle.erase();
  }
  for (const Contested &target : contested)
    settleAll(target.array, finishing,
              [&](ArrayRef<IndexExpr> indices, ValueRange held) {
                return mergeCopies(target, indices, held);
              });
  return contested.empty() ? finishing : finishing * min(workers - direct, 1);
}

void Spiller::flattenScratch() {
  SmallVector<IndexExpr> largest = {blocks, countPartBytes()};
  for (ScratchOp scratch : collect<ScratchOp>(kernel)) {
    bool isZeroed = scratch->hasAttr(kZeroedMark);
    if (!isZeroed && !llvm::is_contained(parts, scratch))
      continue;
    IndexExpr stride = getStride(scratch);
    ScratchOp flat = createFlat(scratch, isZeroed ? stride : workers * stride);
    redirect(scratch, flat, isZeroed ? 0 : worker, kernel);
    if (isZeroed) {
      flat->setDiscardableAttr(kZeroedMark, builder.getUnitAttr());
      largest.push_back(stride);
    }
    // Threads now meet in the device's memory.
    flat.setShared(!isPerThread(scratch));
    if (flat.getShared())
      kernel.walk([](BarrierOp barrier) { barrier.setGlobal(true); });
    scratch.erase();
  }
  requireIndices(kernel, largest, recipe.getIndexBits());
}

void Spiller::run() {
  workers = countWorkers();
  // All count atomically, unless each has a term for each element of its copy.
  if (counts)
    direct = workers * (1 - min(floorDiv(countTermsPerCopied(), workers), 1));
  Operation *body = gatherBody();
  worker = Atom(BlockIdOp::create(builder, loc, builder.getIndexType()));
  if (recipe.machine.isGpu)
    thread = Atom(ThreadIdOp::create(builder, loc, builder.getIndexType()));
  LoopOp loop;
  if (!parts.empty() || !contested.empty())
    body = loop = loopOverBlocks(body);
  if (workers == direct)
    contested.clear();

  IndexExpr finishing;
  if (!settles.empty() || !contested.empty()) {
    builder.setInsertionPoint(body);
    IndexExpr isFinishing =
        Atom(FinishingOp::create(builder, loc, builder.getIndexType()));
    auto branch = scf::IfOp::create(
        builder, loc, TestOp::create(builder, loc, isFinishing - 1),
        /*withElseRegion=*/true);
    body->moveBefore(branch.elseYield());
    if (!contested.empty())
      accumulateInCopies(loop);
    builder.setInsertionPoint(branch.thenYield());
    finishing = finish();
  }
  flattenScratch();
  builder.setInsertionPoint(grid);
  WorkersOp::create(builder, loc, workers, finishing);
}

LogicalResult spill(KernelOp kernel, const Recipe &recipe) {
  if (kernel.getOps<GridOp>().empty())
    return kernel.emitOpError("is not mapped");
  if (recipe.schedule.hold && failed(holdScratch(kernel, recipe.machine)))
    return failure();
  if (recipe.spills)
    evict(llvm::filter_to_vector(collect<ScratchOp>(kernel),
                                 [](ScratchOp op) { return !op.getOffset(); }),
          recipe.machine.privateMemoryBytes, /*alignment=*/1);
  if (Spiller spiller(kernel, recipe); spiller.hasWork()) {
    spiller.run();
    simplify(kernel);
  }
  return success();
}

} // namespace dspk::compiler
