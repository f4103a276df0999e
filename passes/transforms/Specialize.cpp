#include "passes/Passes.h"
#include "passes/math/GenericOps.h"
#include "passes/transforms/Carry.h"
#include "passes/transforms/Fold.h"
#include "passes/transforms/Nesting.h"
#include "passes/transforms/Ownership.h"
#include "passes/transforms/Reductions.h"
#include "passes/transforms/Rows.h"
#include "passes/transforms/Shadow.h"

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"

#include "mlir/IR/AttrTypeSubElements.h"

namespace dspk::compiler {

/// A constant loop is unrolled up to this count and this many ops. More turns
/// more scratch into registers, but hides the loop from the schedule.
static constexpr int64_t kMaxUnrolledCount = 16;
static constexpr int64_t kMaxUnrolledOps = 1024;
/// A reduction that a recurrence waits for is unrolled into chains of about
/// this many terms. Shorter ones wait less, and take more steps to join.
static constexpr int64_t kChainLength = 8;
/// The ops of a whole kernel, once loops that ask for it are unrolled too. More
/// takes minutes to compile.
static constexpr int64_t kMaxRequestedOps = 1 << 16;

/// Scratch that may try for a stack or fast memory, once for each point of a
/// tile. More would seldom fit, and then leave a fast case without a variant.
static constexpr int64_t kMaxLocalElements = 1 << 16;
/// Constant scratch, whose bytes for a whole block must still be countable.
static constexpr int64_t kMaxScratchElements = int64_t{1} << 34;

SmallVector<FastAttr> getFastCases(KernelOp kernel) {
  MLIRContext *context = kernel.getContext();
  if (kernel.getCases().empty() && !kernel.getPlain())
    return {FastAttr::get(context, "row_major", DictionaryAttr::get(context))};
  return llvm::to_vector(kernel.getCases().getAsRange<FastAttr>());
}

std::optional<int64_t> getFixedSize(BlockArgument size, const Recipe &recipe) {
  if (!size.getType().isIndex())
    return std::nullopt;
  std::string name = getName(size).str();
  if (recipe.fastCase)
    if (auto value = recipe.fastCase.getValues().getAs<IntegerAttr>(name))
      return value.getInt();
  for (const auto *sizes : {&recipe.fixedSizes, &recipe.schedule.values})
    if (auto found = sizes->find(name); found != sizes->end())
      return found->second;
  return std::nullopt;
}

LogicalResult chooseTypes(KernelOp kernel, const Recipe &recipe) {
  MLIRContext *context = kernel.getContext();
  auto real = cast<FloatType>(recipe.types.front());
  DenseMap<Type, Type> chosen = {
      {RealType::get(context), real},
      {findScalarType("bits", context), getKeyType(real)},
      {findScalarType("ubits", context),
       IntegerType::get(context, real.getWidth(), IntegerType::Unsigned)}};
  for (auto [choice, type] :
       llvm::zip(kernel.getChoices().getAsRange<ChoiceAttr>(),
                 llvm::drop_begin(recipe.types)))
    chosen[GenericType::get(context, choice.getTypeName())] = type;
  kernel.setChoicesAttr(ArrayAttr::get(context, {}));

  StringRef unknown;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) -> std::optional<Type> {
    if (Type replacement = chosen.lookup(type))
      return replacement;
    if (auto generic = dyn_cast<GenericType>(type))
      unknown = generic.getTypeName();
    return std::nullopt;
  });
  replacer.addReplacement([&](FloatAttr value) -> std::optional<Attribute> {
    if (!isa<RealType>(value.getType()))
      return std::nullopt;
    return FloatAttr::get(real, value.getValueAsDouble());
  });
  replacer.addReplacement([&](IntegerAttr value) -> std::optional<Attribute> {
    if (!value.getType().isInteger(BitsType::kWidth))
      return std::nullopt;
    return IntegerAttr::get(getKeyType(real),
                            value.getValue().trunc(real.getWidth()));
  });
  WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    replacer.replaceElementsIn(op, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                               /*replaceTypes=*/true);
    if (!unknown.empty())
      return op->emitError("the type '") << unknown << "' is unknown";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static void fixSizesAndLayout(KernelOp kernel, const Recipe &recipe) {
  MLIRContext *context = kernel.getContext();
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  IRMapping fixed;
  for (BlockArgument size : kernel.getBody()->getArguments())
    if (std::optional<int64_t> value = getFixedSize(size, recipe)) {
      fixed.map(size, createInteger(builder, kernel.getLoc(), size.getType(),
                                    *value));
      size.replaceAllUsesWith(fixed.lookup(size));
    }

  SmallVector<Attribute> parameters(kernel.getParameters().getValue());
  Values arguments(kernel.getBody()->getArguments());
  for (auto [argument, parameter] :
       llvm::zip(kernel.getBody()->getArguments(), parameters)) {
    auto array = dyn_cast<ArrayType>(argument.getType());
    if (!array)
      continue;
    Formulas shape = Formulas{getShape(argument), {}}.map(
        [&](const IndexExpr &size) { return size.remap(fixed); });
    parameter =
        ParameterAttr::get(context, getName(argument),
                           encodeFormulas(context, shape, arguments), {});
    if (!recipe.fastCase)
      continue;
    auto listed =
        recipe.fastCase.getValues().getAs<IntegerAttr>(getName(argument));
    int unitAxis = static_cast<int>(listed ? listed.getInt()
                                           : int64_t{array.getRank()} - 1);
    argument.setType(ArrayType::get(context, array.getElement(),
                                    array.getComplex(), array.getRank(),
                                    array.getAccess(), unitAxis, 0));
  }
  kernel.setParametersAttr(builder.getArrayAttr(parameters));
  kernel.setCasesAttr(builder.getArrayAttr({}));
}

static LogicalResult checkOps(KernelOp kernel) {
  WalkResult result = kernel.getBody()->walk([](Operation *op) -> WalkResult {
    bool allowed =
        isa<ParallelOp, LoopOp, ReduceOp, LoadOp, StoreOp, ScratchOp, IndexOp,
            TestOp, CastOp, RequireOp, YieldOp, WhereOp, ScanOp, AccumulateOp,
            KeyOp, LimitOp, CompareOp, CombineOp, scf::IfOp, scf::YieldOp>(
            op) ||
        isArithmetic(op);
    if (!allowed)
      return op->emitOpError("is not part of the kernel language");
    for (Type type : op->getResultTypes())
      if (!isa<ScratchOp>(op) && !type.isIndex() && !type.isF32() &&
          !type.isF64() &&
          !(isa<IntegerType>(type) &&
            llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                               type.getIntOrFloatBitWidth())))
        return op->emitOpError("gives ")
               << type << ", which kernels do not have";
    auto isLane = [](const Atom &leaf) { return !leaf.getValue(); };
    if (op->hasAttr("level") || op->hasAttr("exact") || op->hasAttr("offset") ||
        op->hasAttr("shared") || op->hasAttr("workspace") ||
        op->hasAttr(kZeroedMark) ||
        (op->hasTrait<HasFormulas>() && getFormulas(op).contains(isLane)))
      return op->emitOpError("is already scheduled");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// Makes the body of a loop with `while` a branch, so that no pass has to keep
/// the exit to be right.
static void branchOnFlag(LoopOp loop) {
  std::optional<ArrayRef<int64_t>> flags = loop.getFlags();
  if (!flags)
    return;
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  LoopOp guarded = createLoop(
      builder, loc, getName(loop.getIndex()), loop.getCount(),
      loop.getInitial(), [&](const IndexExpr &index, ValueRange carried) {
        Value runs = createInteger(builder, loc, builder.getI1Type(), 0);
        for (int64_t flag : *flags)
          runs = arith::OrIOp::create(builder, loc, runs, carried[flag]);
        return createIf(builder, loc, runs, carried, [&] {
          return cloneIteration(builder, loop, index, carried);
        });
      });
  guarded.inheritMeaning(loop);
  guarded.setUnrolled(loop.getUnrolled());
  replaceOp(loop, guarded.getResults());
}

static int64_t countOps(Operation *root) {
  return std::ssize(collect<Operation *>(root));
}

/// Tells whether it did. The kernel may grow by `room` ops, which this lessens.
static bool unrollIfConstant(LoopOp loop, const Schedule &schedule,
                             int64_t &room) {
  std::optional<int64_t> count = loop.getCount().getConstant();
  if (!count)
    return false;
  int64_t ops = countOps(loop) - 1;
  bool isDealt = loop.getFold() &&
                 schedule.get(getName(loop.getIndex())).getBlockSize() > 1;
  if (*count - 1 > room / ops)
    return false;
  // A schedule that names the loop needs it to stay one.
  bool walksState = *count <= kMaxCarriedElements &&
                    schedule.find(getName(loop.getIndex())) < 0 &&
                    walksCarriedElements(loop);
  if (!loop.getUnrolled() &&
      (*count > (walksState ? kMaxCarriedElements : kMaxUnrolledCount) ||
       *count * ops > kMaxUnrolledOps || isDealt || sweepsDraft(loop) ||
       !collect<ParallelOp>(loop).empty()))
    return false;
  room -= (std::max<int64_t>(*count, 0) - 1) * ops;
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  Fold fold(loop, loop.getFold().value_or("add"));
  SmallVector<Values> chains = {loop.getInitial()};
  if (walksState && loop.getFold() && fold.commutes())
    chains.resize(std::max<int64_t>(*count / kChainLength, 1),
                  fold.getIdentity(builder, loc, loop.getResultTypes()));
  for (int64_t i = 0; i < *count; ++i) {
    Values &chain = chains[i % chains.size()];
    chain = cloneIteration(builder, loop, i, chain);
  }
  // Joined in pairs, the oldest first, they make a balanced tree.
  for (size_t i = 0; i + 1 < chains.size(); i += 2)
    chains.push_back(fold.apply(builder, loc, chains[i], chains[i + 1]));
  replaceOp(loop, chains.back());
  return true;
}

static LogicalResult unrollLoops(KernelOp kernel, const Schedule &schedule) {
  int64_t room = kMaxRequestedOps - countOps(kernel);
  for (LoopOp loop : collect<LoopOp>(kernel))
    unrollIfConstant(loop, schedule, room);
  // The count of a loop that asks may be known only once an outer one is gone.
  while (true) {
    simplify(kernel);
    auto asking =
        llvm::filter_to_vector(collect<LoopOp>(kernel),
                               [](LoopOp loop) { return loop.getUnrolled(); });
    if (asking.empty())
      return success();
    room = kMaxRequestedOps - countOps(kernel);
    if (llvm::count_if(asking, [&](LoopOp loop) {
          return unrollIfConstant(loop, schedule, room);
        }) == 0)
      return asking.back().emitOpError(
                 "is 'unrolled', which needs a constant count and at most ")
             << kMaxRequestedOps << " ops";
  }
}

/// Fuses a sum with a product that nothing else uses.
static void contract(Operation *sum) {
  bool subtracts = isa<arith::SubFOp>(sum);
  for (unsigned side : {1, 0}) {
    auto product = sum->getOperand(side).getDefiningOp<arith::MulFOp>();
    if (!product || !product->hasOneUse() ||
        product->getBlock() != sum->getBlock())
      continue;
    OpBuilder builder(sum);
    Value factor = product.getLhs(), addend = sum->getOperand(1 - side);
    if (Value &negated = side == 1 ? factor : addend; subtracts)
      negated = arith::NegFOp::create(builder, sum->getLoc(), negated);
    return replaceOp(sum,
                     Value(math::FmaOp::create(builder, sum->getLoc(), factor,
                                               product.getRhs(), addend)));
  }
}

/// Checks the shape, and gives the workspace what is large or of unknown size.
static LogicalResult placeScratch(ScratchOp scratch) {
  auto kernel = scratch->getParentOfType<KernelOp>();
  ParallelOp parallel = *kernel.getOps<ParallelOp>().begin();
  SmallVector<IndexExpr, 2> shape = scratch.getIndices();
  for (const IndexExpr &size : shape)
    if (variesIn(size, parallel) || size.getConstant().value_or(1) < 1)
      return scratch.emitOpError(
          "needs a positive shape that the kernel's sizes alone decide");
  std::optional<int64_t> elements = countElements(shape).getConstant();
  if (elements > kMaxScratchElements)
    return scratch.emitOpError("has more than ")
           << kMaxScratchElements << " elements, which no device holds";
  scratch.setWorkspace(!elements || *elements > kMaxLocalElements);
  return success();
}

LogicalResult specialize(KernelOp kernel, const Recipe &recipe) {
  if (failed(chooseTypes(kernel, recipe)) || failed(checkOps(kernel)) ||
      failed(checkFoldTypes(kernel)) || failed(checkFloatAccumulations(kernel)))
    return failure();
  fixSizesAndLayout(kernel, recipe);
  lowerGenericOps(kernel, recipe.getIndexBits());
  if (failed(nestInParallel(kernel)))
    return failure();
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    if (failed(placeScratch(scratch)))
      return failure();
  llvm::for_each(collect<LoopOp>(kernel), branchOnFlag);
  if (failed(lowerFolds(kernel, recipe)))
    return failure();
  kernel.walk([](Operation *op) {
    if (isa<arith::AddFOp, arith::SubFOp>(op))
      contract(op);
  });
  draftRowsInScratch(kernel, recipe.schedule);
  if (failed(unrollLoops(kernel, recipe.schedule)))
    return failure();
  carryElements(kernel);
  return success();
}

} // namespace dspk::compiler
