#include "passes/Casts.h"
#include "passes/Passes.h"
#include "passes/Ranges.h"
#include "passes/Rewriting.h"

#include "mlir/IR/AttrTypeSubElements.h"

namespace dspk::compiler {

/// A constant loop is unrolled up to this count and this many ops. More turns
/// more scratch into registers, but hides the loop from the schedule.
static constexpr int64_t kMaxUnrolledCount = 16;
static constexpr int64_t kMaxUnrolledOps = 1024;
/// One iteration's scratch. It lives on a stack, once for each point of a tile.
static constexpr int64_t kMaxScratchElements = 1 << 16;

SmallVector<FastAttr> getFastCases(KernelOp kernel) {
  MLIRContext *context = kernel.getContext();
  if (kernel.getCases().empty())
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

static LogicalResult chooseTypes(KernelOp kernel, const Recipe &recipe) {
  MLIRContext *context = kernel.getContext();
  auto real = cast<FloatType>(recipe.types.front());
  DenseMap<Type, Type> chosen = {{RealType::get(context), real}};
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

/// Makes every value signless. Only casts tell unsigned numbers from signed.
static LogicalResult lowerCasts(KernelOp kernel, const Recipe &recipe) {
  for (ReduceOp reduce : collect<ReduceOp>(kernel))
    if (reduce.getType().isUnsignedInteger() || reduce.getType().isIndex())
      return reduce.emitOpError("folds floats and signed integers; cast first");

  SmallVector<std::tuple<Operation *, Type, Type>> casts;
  kernel.walk([&](Operation *op) {
    if (isa<CastOp, arith::IndexCastOp>(op))
      casts.emplace_back(op, op->getOperand(0).getType(),
                         op->getResult(0).getType());
  });
  auto dropSigns = [](ValueRange values) {
    for (Value value : values)
      value.setType(getSignless(value.getType()));
  };
  kernel.walk([&](Operation *op) { dropSigns(op->getResults()); });
  kernel.walk([&](Block *block) { dropSigns(block->getArguments()); });
  for (auto [op, from, to] : casts) {
    OpBuilder builder(op);
    replaceOp(op, createCast(builder, op->getLoc(), op->getOperand(0), from, to,
                             recipe.getIndexBits()));
  }
  return success();
}

static LogicalResult checkOps(KernelOp kernel) {
  WalkResult result = kernel.getBody()->walk([](Operation *op) -> WalkResult {
    bool allowed =
        isa<ParallelOp, LoopOp, ReduceOp, LoadOp, StoreOp, ScratchOp, IndexOp,
            TestOp, CastOp, RequireOp, YieldOp, scf::IfOp, scf::YieldOp>(op) ||
        isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect());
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
        (op->hasTrait<HasFormulas>() && getFormulas(op).contains(isLane)))
      return op->emitOpError("is already scheduled");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// Leaves the body one `parallel`. What stood before it moves inside.
static LogicalResult nestInParallel(KernelOp kernel) {
  Block *body = kernel.getBody();
  SmallVector<ParallelOp> parallels = collect<ParallelOp>(kernel);
  if (parallels.size() > 1)
    return parallels.front().emitOpError("must be its kernel's only one");
  bool serial = parallels.empty();
  if (serial) {
    auto builder = OpBuilder::atBlockTerminator(body);
    parallels.push_back(ParallelOp::create(builder, kernel.getLoc(),
                                           std::nullopt, ArrayRef<StringRef>(),
                                           ArrayRef<IndexExpr>()));
  }
  ParallelOp parallel = parallels.front();
  if (parallel->getBlock() != body)
    return parallel.emitOpError("must stand directly in its kernel");
  Formulas counts = getFormulas(parallel);
  if (counts.contains(isComputed))
    return parallel.emitOpError("must count by the kernel's sizes alone");
  setFormulas(parallel, counts);
  if (Operation *next = parallel->getNextNode(); !isa<YieldOp>(next))
    return next->emitOpError("stands after the kernel's dspk.parallel");

  for (RequireOp require : collect<RequireOp>(kernel)) {
    if (getFormulas(require).contains(isComputed))
      return require.emitOpError("must compare the kernel's sizes alone");
    setFormulas(require, getFormulas(require));
    require->moveBefore(&body->front());
  }
  for (Operation *op = parallel->getPrevNode(); op && !isa<RequireOp>(op);
       op = parallel->getPrevNode()) {
    if (!serial && !isMemoryEffectFree(op))
      return op->emitOpError("must be inside the kernel's dspk.parallel, or "
                             "only read 'in' arrays");
    op->moveBefore(&parallel.getBody()->front());
  }
  return success();
}

/// A reduction becomes a loop for each axis, marked as free to reorder.
static void lowerReduction(ReduceOp reduce) {
  OpBuilder builder(reduce);
  Location loc = reduce.getLoc();
  Block *body = reduce.getBody();
  IRMapping mapping;
  std::function<Value(unsigned, Value)> nest = [&](unsigned axis, Value sum) {
    if (axis == body->getNumArguments())
      return createFold(builder, loc, reduce.getFold(), sum,
                        cloneBody(builder, *body, mapping).front());
    Value index = body->getArgument(axis);
    LoopOp loop =
        createLoop(builder, loc, getName(index), reduce.getIndices()[axis], sum,
                   [&](const IndexExpr &i, ValueRange carried) {
                     mapping.map(index, i.getValue());
                     return Values{nest(axis + 1, carried.front())};
                   });
    loop.setFold(reduce.getFold());
    return Value(loop.getResult(0));
  };
  replaceOp(reduce, nest(0, createIdentity(builder, loc, reduce.getFold(),
                                           reduce.getType())));
}

static void unrollIfConstant(LoopOp loop) {
  std::optional<int64_t> count = loop.getCount().getConstant();
  int64_t ops = 0;
  loop.getBody()->walk([&](Operation *) { ++ops; });
  if (!count || *count > kMaxUnrolledCount || *count * ops > kMaxUnrolledOps)
    return;
  OpBuilder builder(loop);
  Values carried = loop.getInitial();
  for (int64_t i = 0; i < *count; ++i)
    carried = cloneIteration(builder, loop, i, carried);
  replaceOp(loop, carried);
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

static LogicalResult checkScratch(ScratchOp scratch) {
  int64_t elements = 1;
  for (const IndexExpr &size : scratch.getIndices()) {
    std::optional<int64_t> constant = size.getConstant();
    if (!constant || *constant < 1)
      return scratch.emitOpError(
          "needs a constant, positive shape: use numbers, "
          "tunables, or sizes that every fast case fixes");
    if (llvm::MulOverflow(elements, *constant, elements) ||
        elements > kMaxScratchElements)
      return scratch.emitOpError("has more than ")
             << kMaxScratchElements << " elements";
  }
  return success();
}

LogicalResult specialize(KernelOp kernel, const Recipe &recipe) {
  if (failed(chooseTypes(kernel, recipe)) || failed(checkOps(kernel)))
    return failure();
  fixSizesAndLayout(kernel, recipe);
  if (failed(lowerCasts(kernel, recipe)) || failed(nestInParallel(kernel)))
    return failure();
  for (ReduceOp reduce : collect<ReduceOp>(kernel))
    lowerReduction(reduce);
  kernel.walk([](Operation *op) {
    if (isa<arith::AddFOp, arith::SubFOp>(op))
      contract(op);
  });
  for (LoopOp loop : collect<LoopOp>(kernel))
    unrollIfConstant(loop);
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    if (failed(checkScratch(scratch)))
      return failure();
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
