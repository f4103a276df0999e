// One walk over the portable form builds MLIR's SPIR-V dialect, which upstream
// serializes. A GPU's arithmetic is scalar, so each value becomes a list of
// scalars, one a lane, and vectors remain only in loads and stores. What flows
// out of loops and branches goes through variables, which drivers promote.

#include "codegen/spirv/EmitSpirv.h"

#include "codegen/spirv/MergeReads.h"
#include "codegen/spirv/SpirvArithmetic.h"
#include "codegen/spirv/SpirvMemory.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/SPIRV/Serialization.h"

namespace dspk::compiler {

using Kind = schema::ParameterKind;

/// The most reads in a branch that lavapipe may run without testing.
static constexpr unsigned kShortBranchReads = 7;

static int64_t countLanes(Type type) {
  return std::max<int64_t>(getWidth(type), 1);
}

static bool isVulkanType(Type type) {
  auto array = dyn_cast<ArrayType>(type);
  Type lane = array ? array.getSignlessElement() : getElementTypeOrSelf(type);
  if (lane.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                              lane.getIntOrFloatBitWidth());
  return lane.isIndex() || lane.isF32() || lane.isF64();
}

namespace {
class Translator {
public:
  Translator(SpirvBuilder &builder, const Abi &abi)
      : builder(builder), abi(abi) {}
  LogicalResult run(KernelOp kernel);

private:
  /// The lanes of all `values`, one after the other.
  Values get(ValueRange values) const;
  Value getScalar(Value value) const { return lanes.at(value).front(); }
  /// The converse of `get`.
  void bind(ValueRange values, ArrayRef<Value> scalars);
  Value getField(Kind kind, Value argument = {}, unsigned axis = 0) const {
    return fields[abi.find(kind, argument, axis)];
  }
  Value getId(spirv::BuiltIn builtIn);
  SpirvPlace getPlace(Value offset, uint64_t alignment) const;

  /// A variable for each lane of `types`.
  Values declare(TypeRange types);
  Values load(ArrayRef<Value> variables);
  void store(ArrayRef<Value> variables, ArrayRef<Value> scalars);
  /// Translates `block`, and stores what it yields in `variables`.
  void translateInto(Block &block, ArrayRef<Value> variables);
  void createIf(Value condition, function_ref<void()> then,
                function_ref<void()> otherwise = nullptr);
  /// Runs what `body` makes, and again for as long as what it gives holds.
  void createLoop(function_ref<Value()> body);

  void translate(Block &block);
  void translateOp(Operation *op);
  void translateElementwise(Operation *op);
  void translate(scf::IfOp op);
  void translate(scf::ForOp op);
  void translate(scf::WhileOp op);
  void translate(BarrierOp op);
  void translate(AtomicOp op);
  Values translate(ShuffleOp op);
  void translate(WriteOp op);
  Values translate(ReadOp op);
  Values translate(BlockIdOp op);
  Values translate(arith::ConstantOp op);
  Values translate(vector::BroadcastOp op);
  Values translate(vector::ExtractOp op);
  Values translate(vector::ShuffleOp op);
  Values translate(vector::ReductionOp op);

  SpirvBuilder &builder;
  const Abi &abi;
  Values fields;
  /// An index of 0 that a driver cannot prove the same in all threads.
  Value varyingZero;
  DenseMap<Value, Values> lanes;
  DenseMap<Value, std::unique_ptr<SpirvArray>> arrays;
  /// The first op with no translation.
  Operation *refused = nullptr;
};
} // namespace

Values Translator::get(ValueRange values) const {
  Values scalars;
  for (Value value : values)
    llvm::append_range(scalars, lanes.at(value));
  return scalars;
}

void Translator::bind(ValueRange values, ArrayRef<Value> scalars) {
  for (Value value : values) {
    int64_t count = countLanes(value.getType());
    lanes[value] = Values(scalars.take_front(count));
    scalars = scalars.drop_front(count);
  }
}

Values Translator::declare(TypeRange types) {
  Values variables;
  for (Type type : types)
    for (int64_t lane = 0; lane < countLanes(type); ++lane)
      variables.push_back(builder.declareLocal(builder.getLaneType(type)));
  return variables;
}

Values Translator::load(ArrayRef<Value> variables) {
  return llvm::map_to_vector(variables, [&](Value variable) -> Value {
    return spirv::LoadOp::create(builder, variable);
  });
}

void Translator::store(ArrayRef<Value> variables, ArrayRef<Value> scalars) {
  for (auto [variable, scalar] : llvm::zip_equal(variables, scalars))
    spirv::StoreOp::create(builder, variable, scalar);
}

void Translator::translateInto(Block &block, ArrayRef<Value> variables) {
  translate(block);
  store(variables, get(block.getTerminator()->getOperands()));
}

void Translator::createIf(Value condition, function_ref<void()> then,
                          function_ref<void()> otherwise) {
  auto selection =
      spirv::SelectionOp::create(builder, spirv::SelectionControl::None);
  Region &region = selection.getBody();
  Block *header = &region.emplaceBlock();
  Block *merge = builder.createBlock(&region, region.end());
  spirv::MergeOp::create(builder);
  auto createArm = [&](function_ref<void()> fill) {
    Block *block = builder.createBlock(merge);
    fill();
    spirv::BranchOp::create(builder, merge);
    return block;
  };
  Block *first = createArm(then);
  Block *second = otherwise ? createArm(otherwise) : merge;
  builder.setInsertionPointToEnd(header);
  spirv::BranchConditionalOp::create(builder, condition, first, ValueRange(),
                                     second, ValueRange());
  builder.setInsertionPointAfter(selection);
}

void Translator::createLoop(function_ref<Value()> body) {
  auto loop = spirv::LoopOp::create(builder, spirv::LoopControl::None);
  loop.addEntryAndMergeBlock(builder);
  Block *merge = loop.getMergeBlock();
  // The header and the latch stay empty, as neither may hold a construct.
  Block *header = builder.createBlock(merge);
  Block *latch = builder.createBlock(merge);
  Block *working = builder.createBlock(latch);
  Value repeats = body();
  spirv::BranchConditionalOp::create(builder, repeats, latch, ValueRange(),
                                     merge, ValueRange());
  for (auto [from, to] : {std::pair(loop.getEntryBlock(), header),
                          {header, working},
                          {latch, header}}) {
    builder.setInsertionPointToEnd(from);
    spirv::BranchOp::create(builder, to);
  }
  builder.setInsertionPointAfter(loop);
}

void Translator::translate(scf::IfOp op) {
  Values results = declare(op.getResultTypes());
  auto otherwise = [&] { translateInto(*op.elseBlock(), results); };
  createIf(
      getScalar(op.getCondition()),
      [&] { translateInto(*op.thenBlock(), results); },
      op.elseBlock() ? function_ref<void()>(otherwise) : nullptr);
  bind(op.getResults(), load(results));
}

/// The test comes last. Were it first, lavapipe would run the body once more
/// with every lane off, and still make the reads whose address is uniform.
void Translator::translate(scf::ForOp op) {
  Value counter = op.getInductionVar();
  Values count = declare(counter.getType());
  Values carried = declare(op.getResultTypes());
  store(count, get(op.getLowerBound()));
  store(carried, get(op.getInitArgs()));
  auto isInRange = [&](Value value) {
    Values sides = {value, getScalar(op.getUpperBound())};
    Type flag = builder.getI1Type();
    return op.getUnsignedCmp() ? builder.make<spirv::ULessThanOp>(flag, sides)
                               : builder.make<spirv::SLessThanOp>(flag, sides);
  };
  auto iterate = [&] {
    bind(counter, load(count));
    bind(op.getRegionIterArgs(), load(carried));
    translateInto(*op.getBody(), carried);
    Value next = builder.apply<spirv::IAddOp>(getScalar(counter),
                                              getScalar(op.getStep()));
    store(count, next);
    return isInRange(next);
  };
  createIf(isInRange(getScalar(op.getLowerBound())),
           [&] { createLoop(iterate); });
  bind(op.getResults(), load(carried));
}

/// Flatten leaves the whole body before the test.
void Translator::translate(scf::WhileOp op) {
  Values carried = declare(op.getResultTypes());
  store(carried, get(op.getInits()));
  createLoop([&] {
    bind(op.getBeforeArguments(), load(carried));
    translate(*op.getBeforeBody());
    store(carried, get(op.getConditionOp().getArgs()));
    return getScalar(op.getConditionOp().getCondition());
  });
  bind(op.getResults(), load(carried));
}

Values Translator::translate(ShuffleOp op) {
  builder.require(schema::Feature::SubgroupShuffle);
  Type word = builder.getI32Type();
  return {spirv::GroupNonUniformShuffleXorOp::create(
      builder, word, spirv::Scope::Subgroup, getScalar(op.getValue()),
      builder.constant(word, static_cast<int64_t>(op.getBits())))};
}

void Translator::translate(BarrierOp op) {
  using enum spirv::MemorySemantics;
  spirv::ControlBarrierOp::create(builder, spirv::Scope::Workgroup,
                                  spirv::Scope::Workgroup,
                                  AcquireRelease | WorkgroupMemory |
                                      (op.getGlobal() ? UniformMemory : None));
}

SpirvPlace Translator::getPlace(Value offset, uint64_t alignment) const {
  auto [base, constant] = splitOffset(offset);
  return {base ? getScalar(base) : Value(), constant,
          static_cast<int64_t>(alignment)};
}

static bool isInShortBranch(ReadOp op) {
  auto reads = op->getBlock()->getOps<ReadOp>();
  return isa<scf::IfOp>(op->getParentOp()) &&
         llvm::hasNItemsOrLess(reads.begin(), reads.end(), kShortBranchReads);
}

Values Translator::translate(ReadOp op) {
  SpirvPlace place = getPlace(op.getOffset(), op.getAlignment());
  // lavapipe runs a short branch that no lane takes, and masks its reads only
  // if their addresses may differ between lanes.
  if (isInShortBranch(op))
    place.base = place.base
                     ? builder.apply<spirv::IAddOp>(place.base, varyingZero)
                     : varyingZero;
  return arrays[op.getArray()]->read(place, countLanes(op.getType()));
}

void Translator::translate(WriteOp op) {
  arrays[op.getArray()]->write(getPlace(op.getOffset(), op.getAlignment()),
                               get(op.getValue()));
}

void Translator::translate(AtomicOp op) {
  arrays[op.getArray()]->accumulate(
      getPlace(op.getOffset(), getArrayType(op.getArray()).getElementBytes()),
      op.getFold(), getScalar(op.getValue()));
}

Value Translator::getId(spirv::BuiltIn builtIn) {
  return builder.resize(builder.readBuiltIn(builtIn),
                        builder.getIntegerType(abi.indexBits),
                        /*isSigned=*/false);
}

Values Translator::translate(BlockIdOp) {
  return {builder.apply<spirv::IAddOp>(getId(spirv::BuiltIn::WorkgroupId),
                                       getField(Kind::FirstBlock))};
}

Values Translator::translate(arith::ConstantOp op) {
  auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!dense)
    return {builder.constant(op.getValue())};
  return llvm::map_to_vector(dense.getValues<Attribute>(), [&](Attribute lane) {
    return builder.constant(cast<TypedAttr>(lane));
  });
}

Values Translator::translate(vector::BroadcastOp op) {
  Values source = get(op.getSource());
  source.resize(countLanes(op.getType()), source.front());
  return source;
}

Values Translator::translate(vector::ExtractOp op) {
  Values source = get(op.getSource());
  if (!op.hasDynamicPosition())
    return {source[op.getStaticPosition().front()]};
  Value position = getScalar(op.getDynamicPosition().front());
  Value result = source.front();
  for (int64_t lane = 1; lane < std::ssize(source); ++lane) {
    Value isHere = builder.make<spirv::IEqualOp>(
        builder.getI1Type(),
        {position, builder.constant(position.getType(), lane)});
    result = builder.select(isHere, source[lane], result);
  }
  return {result};
}

Values Translator::translate(vector::ShuffleOp op) {
  Values both = get(op.getOperands());
  // A negative position asks for any value.
  return llvm::map_to_vector(op.getMask(), [&](int64_t position) {
    return both[std::max<int64_t>(position, 0)];
  });
}

Values Translator::translate(vector::ReductionOp op) {
  // Upstream knows the op that each kind stands for. It is made in a block of
  // its own, only to be translated.
  Block model;
  Type type = op.getType();
  Value lhs = model.addArgument(type, op.getLoc());
  Value rhs = model.addArgument(type, op.getLoc());
  OpBuilder modelBuilder(op.getContext());
  modelBuilder.setInsertionPointToStart(&model);
  vector::makeArithReduction(modelBuilder, op.getLoc(), op.getKind(), lhs, rhs);

  Value result = op.getAcc() ? getScalar(op.getAcc()) : Value();
  for (Value lane : get(op.getVector()))
    result =
        result ? translateLane(builder, &model.front(), {result, lane}) : lane;
  return {result};
}

void Translator::translateElementwise(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
      !op->hasTrait<OpTrait::Elementwise>()) {
    refused = op;
    return;
  }
  Values results;
  for (int64_t lane = 0; lane < countLanes(op->getResultTypes()[0]); ++lane) {
    // The condition of a select may be one for all lanes.
    Values operands = llvm::map_to_vector(op->getOperands(), [&](Value value) {
      return lanes.at(value)[getWidth(value.getType()) ? lane : 0];
    });
    results.push_back(translateLane(builder, op, operands));
  }
  if (results.front())
    bind(op->getResults(), results);
  else
    refused = op;
}

void Translator::translateOp(Operation *op) {
  if (describesLaunch(op))
    return;
  builder.setLoc(op->getLoc());
  ValueRange results = op->getResults();
  TypeSwitch<Operation *>(op)
      .Case<ScratchOp, SharedOp>([&](auto array) {
        if (!array->use_empty())
          arrays[array] = SpirvArray::declare(builder, array);
      })
      .Case<scf::IfOp, scf::ForOp, scf::WhileOp, BarrierOp, WriteOp, AtomicOp>(
          [&](auto statement) { translate(statement); })
      .Case<ReadOp, BlockIdOp, ShuffleOp, arith::ConstantOp,
            vector::BroadcastOp, vector::ExtractOp, vector::ShuffleOp,
            vector::ReductionOp>(
          [&](auto value) { bind(results, translate(value)); })
      .Case<vector::FromElementsOp, vector::ToElementsOp>(
          [&](Operation *) { bind(results, get(op->getOperands())); })
      .Case([&](ThreadIdOp) {
        bind(results, getId(spirv::BuiltIn::LocalInvocationId));
      })
      .Case([&](FinishingOp) { bind(results, getField(Kind::Finishing)); })
      .Case([&](StrideOp stride) {
        bind(results,
             getField(Kind::Stride, stride.getArray(), stride.getAxis()));
      })
      .Default([&](Operation *) { translateElementwise(op); });
}

void Translator::translate(Block &block) {
  for (Operation &op : block.without_terminator()) {
    Operation *earlier = refused;
    translateOp(&op);
    // Stand-ins for its results let the walk reach its end.
    if (refused == &op)
      bind(op.getResults(), load(declare(op.getResultTypes())));
    if (earlier)
      refused = earlier;
  }
}

LogicalResult Translator::run(KernelOp kernel) {
  WalkResult types = kernel.walk([](Operation *op) -> WalkResult {
    for (Type type : op->getResultTypes())
      if (!isVulkanType(type))
        return op->emitOpError("gives ") << type << ", which Vulkan lacks";
    return WalkResult::advance();
  });
  if (types.wasInterrupted())
    return failure();

  fields = readParameters(builder, abi);
  for (auto [field, value] : llvm::zip(abi.fields, fields))
    if (field.isAddress())
      arrays[field.argument] =
          SpirvArray::atAddress(builder, field.argument, value);
    else if (field.kind == Kind::Size || field.kind == Kind::Value)
      bind(field.argument, value);
  Value first = getField(Kind::FirstBlock);
  Value sign = builder.apply<spirv::ShiftRightLogicalOp>(
      first, builder.constant(first.getType(), abi.indexBits - 1));
  varyingZero = builder.apply<spirv::BitwiseAndOp>(
      sign, getId(spirv::BuiltIn::LocalInvocationId));
  translate(*kernel.getBody());
  if (refused)
    return refused->emitOpError("has no translation to SPIR-V");
  return success();
}

void prepareForSpirv(MLIRContext &context) {
  context.loadDialect<spirv::SPIRVDialect>();
}

LogicalResult emitSpirv(KernelOp kernel, const Abi &abi, std::string &code,
                        uint32_t &features) {
  mergeReads(kernel);
  SpirvBuilder builder(kernel.getLoc(), abi);
  if (failed(Translator(builder, abi).run(kernel)))
    return failure();
  spirv::ModuleOp module = builder.finish();
  SmallVector<uint32_t> words;
  if (failed(verify(module)) ||
      failed(spirv::serialize(module, words, {.emitSymbolName = false})))
    return failure();
  code.assign(reinterpret_cast<const char *>(words.data()),
              words.size_in_bytes());
  features = builder.getFeatures();
  return success();
}

} // namespace dspk::compiler
