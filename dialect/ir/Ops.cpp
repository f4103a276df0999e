// Builders, effects and queries of the ops.

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

int64_t getWidth(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 0;
}

Type withWidth(Type scalar, int64_t width) {
  return width ? VectorType::get(width, scalar) : scalar;
}

bool isSimpleFold(StringRef fold) {
  return fold == "add" || fold == "min" || fold == "max";
}

Type getKeyType(Type number) {
  return IntegerType::get(number.getContext(),
                          isa<RealType>(number) ? BitsType::kWidth
                          : number.isIntOrFloat()
                              ? number.getIntOrFloatBitWidth()
                              : 64);
}

Type withReal(Type option, Type real) {
  if (auto complex = dyn_cast<ComplexType>(option))
    return ComplexType::get(withReal(complex.getElementType(), real));
  return isa<RealType>(option) ? real : option;
}

llvm::MapVector<StringRef, KernelInstances> getKernels(ModuleOp module) {
  llvm::MapVector<StringRef, KernelInstances> kernels;
  for (KernelOp kernel : module.getOps<KernelOp>())
    kernels[kernel.getSymName()].push_back(kernel);
  return kernels;
}

ParameterAttr getParameter(BlockArgument argument) {
  Operation *routine = argument.getOwner()->getParentOp();
  auto parameters = routine->getAttrOfType<ArrayAttr>("parameters");
  if (!parameters || argument.getArgNumber() >= parameters.size())
    return {};
  return cast<ParameterAttr>(parameters[argument.getArgNumber()]);
}

bool isShapeSize(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument &&
         isa<KernelOp, FuncOp>(argument.getOwner()->getParentOp()) &&
         !getParameter(argument);
}

SmallVector<IndexExpr, 2> getShape(Value array) {
  auto scratch = array.getDefiningOp<ScratchOp>();
  return scratch ? scratch.getIndices() : getShapeAsWritten(array);
}

SmallVector<IndexExpr, 2> getShapeAsWritten(Value array) {
  if (auto scratch = array.getDefiningOp<ScratchOp>())
    return getFormulasAsWritten(scratch).indices;
  auto argument = cast<BlockArgument>(array);
  return decodeFormulas(getParameter(argument).getShape(),
                        argument.getOwner()->getArguments())
      .value_or(Formulas())
      .indices;
}

StringRef getName(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return {};
  if (ParameterAttr parameter = getParameter(argument))
    return parameter.getParameterName();
  Operation *op = argument.getOwner()->getParentOp();
  size_t position = argument.getArgNumber();
  auto names = op->getAttrOfType<ArrayAttr>("names");
  if (isShapeSize(value)) {
    names = op->getAttrOfType<ArrayAttr>("sizes");
    position -= op->getAttrOfType<ArrayAttr>("parameters").size();
  }
  if (!names || position >= names.size() ||
      argument.getParentRegion() != &op->getRegion(0))
    return {};
  return cast<StringAttr>(names[position]);
}

std::optional<IndexExpr> getIterationCount(Value index) {
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument)
    return std::nullopt;
  Operation *op = argument.getOwner()->getParentOp();
  if (!isa_and_present<ParallelOp, LoopOp, ReduceOp>(op) ||
      argument.getParentRegion() != &op->getRegion(0))
    return std::nullopt;
  SmallVector<IndexExpr, 2> counts = getFormulas(op).indices;
  if (argument.getArgNumber() >= counts.size())
    return std::nullopt;
  return counts[argument.getArgNumber()];
}

/// Adds axes and a body that yields nothing yet.
static void addBody(OpBuilder &builder, OperationState &state,
                    ArrayRef<StringRef> names, ArrayRef<IndexExpr> counts,
                    TypeRange carried = {}) {
  addFormulas(state, {SmallVector<IndexExpr, 2>(counts), {}});
  state.addAttribute("names", builder.getStrArrayAttr(names));
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(state.addRegion());
  for (size_t i = 0; i < counts.size(); ++i)
    body->addArgument(builder.getIndexType(), state.location);
  for (Type type : carried)
    body->addArgument(type, state.location);
  YieldOp::create(builder, state.location);
}

void ParallelOp::build(OpBuilder &builder, OperationState &state,
                       std::optional<Level> level, ArrayRef<StringRef> names,
                       ArrayRef<IndexExpr> counts) {
  if (level)
    state.addAttribute("level", LevelAttr::get(state.getContext(), *level));
  addBody(builder, state, names, counts);
}

void LoopOp::build(OpBuilder &builder, OperationState &state, StringRef name,
                   const IndexExpr &count, ValueRange initial) {
  state.addOperands(initial);
  state.addTypes(TypeRange(initial));
  addBody(builder, state, name, count, TypeRange(initial));
}

void ReduceOp::build(OpBuilder &builder, OperationState &state, TypeRange types,
                     StringRef fold, Level level, StringRef name,
                     const IndexExpr &count) {
  state.addTypes(types);
  state.addAttribute("fold", builder.getStringAttr(fold));
  state.addAttribute("level", LevelAttr::get(state.getContext(), level));
  addBody(builder, state, name, count);
  state.addRegion();
}

void WhereOp::build(OpBuilder &, OperationState &state,
                    ArrayRef<IndexExpr> conditions) {
  addFormulas(state, {{}, SmallVector<IndexExpr, 2>(conditions)});
}

void IndexOp::build(OpBuilder &builder, OperationState &state,
                    const IndexExpr &expr, int64_t width) {
  addFormulas(state, {{expr}, {}});
  state.addTypes(withWidth(builder.getIndexType(), width));
}

void TestOp::build(OpBuilder &builder, OperationState &state,
                   ArrayRef<IndexExpr> conditions, int64_t width) {
  addFormulas(state, {{}, SmallVector<IndexExpr, 2>(conditions)});
  state.addTypes(withWidth(builder.getI1Type(), width));
}

void RequireOp::build(OpBuilder &, OperationState &state,
                      ArrayRef<IndexExpr> conditions) {
  addFormulas(state, {{}, SmallVector<IndexExpr, 2>(conditions)});
}

void GridOp::build(OpBuilder &builder, OperationState &state,
                   ArrayRef<IndexExpr> counts, int64_t threads) {
  addFormulas(state, {SmallVector<IndexExpr, 2>(counts), {}});
  state.addAttribute("threads", builder.getI64IntegerAttr(threads));
}

void WorkersOp::build(OpBuilder &, OperationState &state,
                      const IndexExpr &workers, const IndexExpr &finishing) {
  addFormulas(state, {{workers, finishing}, {}});
}

void HoldOp::build(OpBuilder &, OperationState &state, const IndexExpr &bytes) {
  addFormulas(state, {{bytes}, {}});
}

void LoadOp::build(OpBuilder &, OperationState &state, Value array,
                   const Formulas &formulas, int64_t width) {
  ArrayType type = getArrayType(array);
  state.addOperands(array);
  addFormulas(state, formulas);
  state.types.assign(type.getParts(),
                     withWidth(type.getSignlessElement(), width));
}

void StoreOp::build(OpBuilder &, OperationState &state, ValueRange values,
                    Value array, const Formulas &formulas) {
  state.addOperands(array);
  state.addOperands(values);
  addFormulas(state, formulas);
}

void AccumulateOp::build(OpBuilder &builder, OperationState &state,
                         StringRef fold, ValueRange value, Value array,
                         const Formulas &formulas) {
  state.addAttribute("fold", builder.getStringAttr(fold));
  StoreOp::build(builder, state, value, array, formulas);
}

void ScratchOp::build(OpBuilder &builder, OperationState &state, Type element,
                      bool complex, ArrayRef<int64_t> shape) {
  build(builder, state, element, complex, llvm::to_vector_of<IndexExpr>(shape),
        /*workspace=*/false);
}

void ScratchOp::build(OpBuilder &builder, OperationState &state, Type element,
                      bool complex, ArrayRef<IndexExpr> shape, bool workspace) {
  if (workspace)
    state.addAttribute("workspace", builder.getUnitAttr());
  addFormulas(state, {{shape.begin(), shape.end()}, {}});
  state.addTypes(ArrayType::get(state.getContext(), element, complex,
                                shape.size(), Access::Scratch,
                                static_cast<int>(shape.size()) - 1, 0));
}

SmallVector<int64_t> ScratchOp::getConstantShape() {
  SmallVector<int64_t> shape;
  for (const IndexExpr &size : getIndices())
    shape.push_back(size.getOffset());
  return shape;
}

int64_t ScratchOp::getBytes() {
  return llvm::product_of(getConstantShape()) * getType().getElementBytes();
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

// Nothing writes an `in` array, so reading one has no effect and equal reads
// merge across any store.
static void addRead(OpOperand &array, Effects &effects) {
  if (getArrayType(array.get()).getAccess() != Access::In)
    effects.emplace_back(MemoryEffects::Read::get(), &array);
}

void LoadOp::getEffects(Effects &effects) {
  addRead((*this)->getOpOperand(0), effects);
}

void ReadOp::getEffects(Effects &effects) {
  addRead(getArrayMutable(), effects);
}

void StoreOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Write::get(), &(*this)->getOpOperand(0));
}

static void addUpdate(OpOperand &array, Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &array);
  effects.emplace_back(MemoryEffects::Write::get(), &array);
}

void AccumulateOp::getEffects(Effects &effects) {
  addUpdate((*this)->getOpOperand(0), effects);
}

void AtomicOp::getEffects(Effects &effects) {
  addUpdate(getArrayMutable(), effects);
}

void WriteOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Write::get(), &getArrayMutable());
}

} // namespace dspk::compiler
