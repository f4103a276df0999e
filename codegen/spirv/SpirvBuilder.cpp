#include "codegen/spirv/SpirvBuilder.h"

namespace dspk::compiler {

using namespace spirv;

SpirvBuilder::SpirvBuilder(Location loc, const Abi &abi)
    : ImplicitLocOpBuilder(loc, loc.getContext()), abi(abi),
      module(spirv::ModuleOp::create(*this,
                                     AddressingModel::PhysicalStorageBuffer64,
                                     MemoryModel::GLSL450)) {
  setInsertionPointToStart(module->getBody());
  function = spirv::FuncOp::create(*this, abi.entry, getFunctionType({}, {}));
  setInsertionPointToStart(function.addEntryBlock());
}

uint32_t SpirvBuilder::getFeatures() const {
  Builder types(getContext());
  auto need = [&](Type type, schema::Feature feature) {
    return laneTypes.contains(type) ? llvm::to_underlying(feature) : 0;
  };
  return llvm::to_underlying(required) |
         need(types.getF64Type(), schema::Feature::Float64) |
         need(types.getI16Type(), schema::Feature::Int16) |
         need(types.getI8Type(), schema::Feature::Int8);
}

spirv::ModuleOp SpirvBuilder::finish() {
  ReturnOp::create(*this);
  setInsertionPointToEnd(module->getBody());
  EntryPointOp::create(*this, ExecutionModel::GLCompute, function, globals);
  ExecutionModeOp::create(*this, function, ExecutionMode::LocalSize,
                          ArrayRef{static_cast<int32_t>(abi.threads), 1, 1});
  // Else a driver may assume that there is no NaN, infinity or negative zero.
  for (int32_t bits : {32, 64})
    if (laneTypes.contains(bits == 32 ? getF32Type() : getF64Type()))
      ExecutionModeOp::create(*this, function,
                              ExecutionMode::SignedZeroInfNanPreserve,
                              ArrayRef(bits));

  using enum Capability;
  SmallVector<Capability> capabilities = {
      Shader, Int64, PhysicalStorageBufferAddresses, SignedZeroInfNanPreserve};
  if (laneTypes.contains(getF64Type()))
    capabilities.push_back(Float64);
  if (laneTypes.contains(getI16Type()))
    capabilities.append({Int16, StorageBuffer16BitAccess});
  if (laneTypes.contains(getI8Type()))
    capabilities.append({Int8, StorageBuffer8BitAccess});
  if ((required & schema::Feature::SubgroupShuffle) != schema::Feature::NONE)
    capabilities.append({GroupNonUniform, GroupNonUniformShuffle});
  if ((required & schema::Feature::Int64Atomics) != schema::Feature::NONE)
    capabilities.push_back(Int64Atomics);
  module->setVceTripleAttr(
      VerCapExtAttr::get(Version::V_1_5, capabilities, {}, getContext()));
  return *module;
}

Type SpirvBuilder::getLaneType(Type type) {
  Type lane = getElementTypeOrSelf(type);
  if (lane.isIndex())
    lane = getIntegerType(abi.indexBits);
  laneTypes.insert(lane);
  return lane;
}

Value SpirvBuilder::constant(TypedAttr value) {
  Type type = getLaneType(value.getType());
  if (value.getType().isIndex())
    return constant(type, cast<IntegerAttr>(value).getInt());
  return ConstantOp::create(*this, type, value);
}

Value SpirvBuilder::constant(Type type, int64_t value) {
  APInt bits(type.getIntOrFloatBitWidth(), value, /*isSigned=*/true,
             /*implicitTrunc=*/true);
  return ConstantOp::create(*this, type, getIntegerAttr(type, bits));
}

Value SpirvBuilder::select(Value condition, Value then, Value otherwise) {
  return make<SelectOp>(then.getType(), {condition, then, otherwise});
}

Value SpirvBuilder::bitcast(Value value, Type type) {
  return value.getType() == type ? value : make<BitcastOp>(type, value);
}

Value SpirvBuilder::resize(Value value, Type type, bool isSigned) {
  Type from = value.getType();
  if (from == type)
    return value;
  if (from.isInteger(1)) {
    Value set = constant(type, isSigned ? -1 : 1);
    return select(value, set, constant(type, 0));
  }
  if (type.isInteger(1)) {
    Value one = constant(from, 1);
    return make<IEqualOp>(type, {apply<BitwiseAndOp>(value, one), one});
  }
  return isSigned ? make<SConvertOp>(type, value)
                  : make<UConvertOp>(type, value);
}

Value SpirvBuilder::declareLocal(Type type) {
  auto top = OpBuilder::atBlockBegin(&function.front());
  return VariableOp::create(top, getLoc(),
                            PointerType::get(type, StorageClass::Function),
                            StorageClass::Function, /*initializer=*/nullptr);
}

GlobalVariableOp SpirvBuilder::addGlobal(Type type, StorageClass storage) {
  OpBuilder top(function);
  auto global = GlobalVariableOp::create(
      top, getLoc(), TypeAttr::get(PointerType::get(type, storage)),
      getStringAttr("global" + Twine(globals.size())));
  globals.push_back(SymbolRefAttr::get(global));
  return global;
}

Value SpirvBuilder::declareGlobal(Type type, StorageClass storage) {
  return AddressOfOp::create(*this, addGlobal(type, storage));
}

Value SpirvBuilder::getElement(Value pointer, ValueRange indices) {
  return AccessChainOp::create(*this, pointer, indices);
}

Value SpirvBuilder::readBuiltIn(BuiltIn builtIn) {
  GlobalVariableOp &global = builtIns[builtIn];
  if (!global) {
    global = addGlobal(VectorType::get(3, getI32Type()), StorageClass::Input);
    global->setAttr("built_in", getStringAttr(stringifyBuiltIn(builtIn)));
  }
  Value all = spirv::LoadOp::create(*this, AddressOfOp::create(*this, global));
  return CompositeExtractOp::create(*this, all, ArrayRef{0});
}

} // namespace dspk::compiler
