#include "codegen/spirv/MergeReads.h"

#include "passes/Rewriting.h"

#include <map>

namespace dspk::compiler {

/// Reads of one array at constant distances from one base, with no write
/// between them.
using Neighbours = std::map<int64_t, ReadOp>;

std::pair<Value, int64_t> splitOffset(Value offset) {
  if (std::optional<int64_t> constant = getConstantIntValue(offset))
    return {Value(), *constant};
  if (auto sum = offset.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> constant = getConstantIntValue(sum.getRhs()))
      return {sum.getLhs(), *constant};
  return {offset, 0};
}

static void merge(ArrayRef<ReadOp> reads) {
  ReadOp lowest = reads.front();
  OpBuilder builder(*llvm::min_element(
      reads, [](ReadOp a, ReadOp b) { return a->isBeforeInBlock(b); }));
  Location loc = lowest.getLoc();
  // The lowest read's own offset may be computed too late.
  auto [base, constant] = splitOffset(lowest.getOffset());
  Value offset = createInteger(builder, loc, builder.getIndexType(), constant);
  if (base)
    offset = arith::AddIOp::create(builder, loc, base, offset);
  Value whole = ReadOp::create(
      builder, loc, withWidth(lowest.getType(), std::ssize(reads)),
      lowest.getArray(), offset, Value(), lowest.getAlignment());
  Values lanes;
  for (int64_t lane = 0; lane < std::ssize(reads); ++lane)
    lanes.push_back(vector::ExtractOp::create(builder, loc, whole, lane));
  for (auto [read, lane] : llvm::zip(reads, lanes))
    replaceOp(read, lane);
}

static void mergeRuns(const Neighbours &neighbours) {
  for (auto next = neighbours.begin(); next != neighbours.end();) {
    auto [start, first] = *next;
    int64_t bytes = std::min<int64_t>(first.getAlignment(), kMaxAccessBytes);
    int64_t most =
        std::min(bytes / getArrayType(first.getArray()).getElementBytes(),
                 kMaxAccessScalars);
    SmallVector<ReadOp> run = {first};
    for (auto it = std::next(next);
         it != neighbours.end() && std::ssize(run) < most &&
         it->first == start + std::ssize(run);
         ++it)
      run.push_back(it->second);
    run.truncate(llvm::bit_floor(run.size()));
    std::advance(next, run.size());
    if (run.size() > 1)
      merge(run);
  }
}

/// Whether `op` may change what a read of `array` gives.
static bool clobbers(Operation *op, Value array) {
  return op
      ->walk([&](Operation *inner) {
        auto write = dyn_cast<WriteOp>(inner);
        return isa<BarrierOp, AtomicOp>(inner) ||
                       (write && write.getArray() == array)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static void mergeReads(Block &block, Value array) {
  // Merging erases ops, so it waits for the end of the block.
  SmallVector<Neighbours> groups;
  DenseMap<Value, size_t> open;
  for (Operation &op : block) {
    if (clobbers(&op, array))
      open.clear();
    auto read = dyn_cast<ReadOp>(op);
    if (!read || read.getLive() || read.getArray() != array ||
        getWidth(read.getType()) != 0)
      continue;
    auto [base, constant] = splitOffset(read.getOffset());
    auto [group, isNew] = open.try_emplace(base, groups.size());
    if (isNew)
      groups.emplace_back();
    groups[group->second].emplace(constant, read);
  }
  llvm::for_each(groups, mergeRuns);
}

void mergeReads(KernelOp kernel) {
  llvm::SetVector<std::pair<Block *, Value>> places;
  kernel.walk([&](ReadOp read) {
    if (!read.getArray().getDefiningOp<ScratchOp>())
      places.insert({read->getBlock(), read.getArray()});
  });
  for (auto [block, array] : places)
    mergeReads(*block, array);
}

} // namespace dspk::compiler
