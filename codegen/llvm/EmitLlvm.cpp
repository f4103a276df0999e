// Our own ops become the LLVM dialect's by hand, and upstream converts the
// rest.

#include "codegen/llvm/EmitLlvm.h"

#include "codegen/llvm/LineInfo.h"
#include "codegen/llvm/LlvmEntry.h"
#include "codegen/llvm/NvidiaMatrices.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/math/TypeConversions.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

namespace dspk::compiler {

using Kind = schema::ParameterKind;

// NVIDIA's and AMD's address spaces agree on these.
static constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;
/// Where AMD's stack is.
static constexpr unsigned kAmdPrivateSpace = 5;
static constexpr unsigned kArrayAlignment = 16;

namespace {
/// Makes the kernel a function of the ABI's fields. On a CPU the block's number
/// and its fast memory follow them.
class FunctionBuilder {
public:
  FunctionBuilder(ModuleOp module, const Abi &abi, const Target &target)
      : module(module), abi(abi), target(target),
        builder(module.getBodyRegion()),
        index(builder.getIntegerType(abi.indexBits)) {}
  void build(KernelOp kernel);

private:
  Type getPointer(unsigned space) {
    return LLVM::LLVMPointerType::get(builder.getContext(), space);
  }
  Value getField(Kind kind, Value argument = {}, unsigned axis = 0) {
    return function.getArgument(abi.find(kind, argument, axis));
  }
  StringRef getDeviceScope() const {
    return target.family == Target::Family::Amd      ? "agent"
           : target.family == Target::Family::Nvidia ? "device"
                                                     : "";
  }
  Value toIndex(Value value) {
    return arith::IndexCastOp::create(builder, value.getLoc(),
                                      builder.getIndexType(), value);
  }
  void declare(KernelOp kernel);
  Value callIntrinsic(Location loc, StringRef nvidia, StringRef amd);
  Value getAddress(Value array, Value offset);
  Value getMask(Value mask, Type accessed, Location loc);

  Value divert(Value address, Value mask);
  void prefetch(Operation *access, Value array, Value address);
  Value lower(ScratchOp op);
  Value lower(SharedOp op);
  Value lower(BlockIdOp op);
  Value getThread(Location loc);
  Value lower(ThreadIdOp op) { return getThread(op.getLoc()); }
  Value lower(StrideOp op) {
    return toIndex(getField(Kind::Stride, op.getArray(), op.getAxis()));
  }
  Value lower(FinishingOp) { return toIndex(getField(Kind::Finishing)); }
  Value lower(ReadOp op);
  Value lower(ShuffleOp op);
  Value lower(SubgroupFoldOp op);
  Value lower(MultiplyOp op) {
    return nvidia::lower(builder, op, getThread(op.getLoc()),
                         std::bind_front(&FunctionBuilder::getAddress, this),
                         target);
  }
  Value lower(AwaitOp op) {
    return abi.groupsProducts ? nvidia::awaitGroup(builder, op.getProduct())
                              : op.getProduct();
  }
  Value lower(ToHalvesOp op) { return nvidia::lower(builder, op); }
  void lower(CopyOp op) {
    nvidia::lower(builder, op,
                  std::bind_front(&FunctionBuilder::getAddress, this));
  }
  void lower(PublishOp op) { nvidia::lower(builder, op, abi.groupsProducts); }
  void lower(WriteOp op);
  void lower(AtomicOp op);
  void lower(BarrierOp op);

  ModuleOp module;
  const Abi &abi;
  const Target &target;
  OpBuilder builder;
  Type index;
  LLVM::LLVMFuncOp function;
  DenseMap<Value, Value> pointers;
};
} // namespace

void FunctionBuilder::declare(KernelOp kernel) {
  Location loc = kernel.getLoc();
  Type pointer = getPointer(target.machine.isGpu ? kGlobalSpace : 0);
  SmallVector<Type> types;
  for (const Abi::Field &field : abi.fields)
    types.push_back(field.isAddress()           ? pointer
                    : field.kind == Kind::Value ? field.argument.getType()
                                                : index);
  if (!target.machine.isGpu)
    types.append({index, pointer});
  function = LLVM::LLVMFuncOp::create(
      builder, loc, abi.entry,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(builder.getContext()),
                                  types));
  // The runtime has checked that what is written overlaps nothing else. But
  // `noalias` would also let accesses move across a barrier.
  bool isShared = llvm::any_of(collect<BarrierOp>(kernel),
                               std::mem_fn(&BarrierOp::getGlobal));
  for (auto [i, type] : llvm::enumerate(types))
    if (type == pointer &&
        (!isShared ||
         getArrayType(abi.fields[i].argument).getAccess() == Access::In))
      function.setArgAttr(i, LLVM::LLVMDialect::getNoAliasAttrName(),
                          builder.getUnitAttr());
  builder.setInsertionPointToStart(function.addEntryBlock(builder));
}

Value FunctionBuilder::callIntrinsic(Location loc, StringRef nvidia,
                                     StringRef amd) {
  StringAttr name = builder.getStringAttr(
      target.family == Target::Family::Amd ? amd : nvidia);
  Value id = LLVM::CallIntrinsicOp::create(builder, loc, builder.getI32Type(),
                                           name, ValueRange())
                 .getResult(0);
  return arith::IndexCastUIOp::create(builder, loc, builder.getIndexType(), id);
}

Value FunctionBuilder::lower(BlockIdOp op) {
  if (!target.machine.isGpu)
    return toIndex(function.getArgument(abi.fields.size()));
  Value id = callIntrinsic(op.getLoc(), "llvm.nvvm.read.ptx.sreg.ctaid.x",
                           "llvm.amdgcn.workgroup.id.x");
  return arith::AddIOp::create(builder, op.getLoc(), id,
                               toIndex(getField(Kind::FirstBlock)));
}

Value FunctionBuilder::getThread(Location loc) {
  return callIntrinsic(loc, "llvm.nvvm.read.ptx.sreg.tid.x",
                       "llvm.amdgcn.workitem.id.x");
}

void FunctionBuilder::lower(BarrierOp op) {
  Location loc = op.getLoc();
  if (target.family == Target::Family::Nvidia) {
    LLVM::CallIntrinsicOp::create(
        builder, loc,
        builder.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.all"),
        createInteger(builder, loc, builder.getI32Type(), 0));
    return;
  }
  // AMD's barrier orders no memory by itself.
  LLVM::FenceOp::create(builder, loc, LLVM::AtomicOrdering::release,
                        "workgroup");
  LLVM::CallIntrinsicOp::create(builder, loc,
                                builder.getStringAttr("llvm.amdgcn.s.barrier"),
                                ValueRange());
  LLVM::FenceOp::create(builder, loc, LLVM::AtomicOrdering::acquire,
                        "workgroup");
}

Value FunctionBuilder::lower(ShuffleOp op) {
  Location loc = op.getLoc();
  Type word = builder.getI32Type();
  auto number = [&](int64_t value) {
    return createInteger(builder, loc, word, value);
  };
  auto call = [&](StringRef name, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(builder, loc, word,
                                         builder.getStringAttr(name), operands)
        .getResult(0);
  };
  Value bits = number(static_cast<int64_t>(op.getBits()));
  if (target.family == Target::Family::Nvidia)
    return call("llvm.nvvm.shfl.sync.bfly.i32",
                {number(-1), op.getValue(), bits,
                 number(target.machine.subgroupSize - 1)});
  // The other lane is named by a byte address, which wraps at the wave's end.
  Value other = arith::XOrIOp::create(
      builder, loc, call("llvm.amdgcn.workitem.id.x", {}), bits);
  return call(
      "llvm.amdgcn.ds.bpermute",
      {arith::ShLIOp::create(builder, loc, other, number(2)), op.getValue()});
}

Value FunctionBuilder::lower(SubgroupFoldOp op) {
  Location loc = op.getLoc();
  Value everyThread = createInteger(builder, loc, op.getType(), -1);
  return LLVM::CallIntrinsicOp::create(
             builder, loc, op.getType(),
             builder.getStringAttr("llvm.nvvm.redux.sync." + op.getFold()),
             {op.getValue(), everyThread})
      .getResult(0);
}

void FunctionBuilder::lower(AtomicOp op) {
  using LLVM::AtomicBinOp;
  LLVM::AtomicRMWOp::create(builder, op.getLoc(),
                            StringSwitch<AtomicBinOp>(op.getFold())
                                .Case("add", AtomicBinOp::add)
                                .Case("min", AtomicBinOp::min)
                                .Default(AtomicBinOp::max),
                            getAddress(op.getArray(), op.getOffset()),
                            op.getValue(), LLVM::AtomicOrdering::monotonic,
                            getDeviceScope());
}

Value FunctionBuilder::lower(ScratchOp op) {
  unsigned space = target.family == Target::Family::Amd ? kAmdPrivateSpace : 0;
  Value bytes =
      createInteger(builder, op.getLoc(), builder.getI32Type(), op.getBytes());
  return LLVM::AllocaOp::create(builder, op.getLoc(), getPointer(space),
                                builder.getI8Type(), bytes, kArrayAlignment);
}

Value FunctionBuilder::lower(SharedOp op) {
  constexpr StringLiteral kName = "fast_memory";
  Location loc = op.getLoc();
  Value base = function.getArguments().back();
  if (target.machine.isGpu) {
    if (!module.lookupSymbol(kName)) {
      OpBuilder top(function);
      bool isOpen = abi.launchSizesMemory;
      LLVM::GlobalOp::create(
          top, loc,
          LLVM::LLVMArrayType::get(builder.getI8Type(),
                                   isOpen ? 0 : abi.fastMemoryBytes),
          /*isConstant=*/false,
          isOpen ? LLVM::Linkage::External : LLVM::Linkage::Internal, kName,
          Attribute(),
          abi.groupsProducts ? nvidia::kPanelAlignment : kArrayAlignment,
          kSharedSpace);
    }
    base = LLVM::AddressOfOp::create(builder, loc, getPointer(kSharedSpace),
                                     kName);
  }
  return LLVM::GEPOp::create(
      builder, loc, base.getType(), builder.getI8Type(), base,
      ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(op.getOffset())});
}

Value FunctionBuilder::getAddress(Value array, Value offset) {
  Location loc = offset.getLoc();
  int64_t width = getWidth(offset.getType());
  ArrayType type = getArrayType(array);
  Type element = type.getSignlessElement();
  if (type.getComplex() && width == 0)
    element = LLVM::LLVMArrayType::get(element, 2);
  // A constant added after widening can become the instruction's displacement.
  Value base = pointers.lookup(array);
  if (auto sum = offset.getDefiningOp<arith::AddIOp>();
      sum && width == 0 && matchPattern(sum.getRhs(), m_Constant())) {
    base = getAddress(array, sum.getLhs());
    offset = sum.getRhs();
  }
  Value integer =
      arith::IndexCastOp::create(builder, loc, withWidth(index, width), offset);
  return LLVM::GEPOp::create(builder, loc, withWidth(base.getType(), width),
                             element, base, integer);
}

Value FunctionBuilder::getMask(Value mask, Type accessed, Location loc) {
  return mask
             ? mask
             : createInteger(builder, loc,
                             withWidth(builder.getI1Type(), getWidth(accessed)),
                             1);
}

void FunctionBuilder::prefetch(Operation *access, Value array, Value address) {
  auto axis = access->getAttrOfType<IntegerAttr>(kAheadHint);
  if (!axis || getWidth(address.getType()) != 0)
    return;
  Location loc = access->getLoc();
  Type element = LLVM::LLVMArrayType::get(
      builder.getI8Type(), getArrayType(array).getElementBytes());
  Value next =
      LLVM::GEPOp::create(builder, loc, address.getType(), element, address,
                          getField(Kind::Stride, array, axis.getInt()));
  // Into the second level, so that it evicts nothing in use.
  LLVM::Prefetch::create(builder, loc, next, /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

Value FunctionBuilder::lower(ReadOp op) {
  Location loc = op.getLoc();
  Type type = op.getType();
  Value address = getAddress(op.getArray(), op.getOffset());
  auto alignment = static_cast<unsigned>(op.getAlignment());
  prefetch(op, op.getArray(), address);
  bool gathers = getWidth(address.getType()) != 0;
  if (!gathers && !op.getMask()) {
    auto load = LLVM::LoadOp::create(builder, loc, type, address, alignment);
    if (op.getLive()) {
      load.setOrdering(LLVM::AtomicOrdering::monotonic);
      load.setSyncscope(getDeviceScope());
    }
    return load;
  }
  Value zero = createConstant(builder, loc, type, 0);
  if (gathers)
    return LLVM::masked_gather::create(builder, loc, type, address,
                                       getMask(op.getMask(), type, loc), zero,
                                       alignment);
  return LLVM::MaskedLoadOp::create(builder, loc, type, address, op.getMask(),
                                    zero, alignment);
}

/// `address`, or where there is a mask that is off, one that nothing reads.
Value FunctionBuilder::divert(Value address, Value mask) {
  if (!mask)
    return address;
  Location loc = address.getLoc();
  Value sink = LLVM::GEPOp::create(
      builder, loc, address.getType(), builder.getI8Type(),
      function.getArguments().back(),
      ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(abi.sinkOffset)});
  return LLVM::SelectOp::create(builder, loc, mask, address, sink);
}

void FunctionBuilder::lower(WriteOp op) {
  Location loc = op.getLoc();
  Value value = op.getValue(),
        address = getAddress(op.getArray(), op.getOffset());
  auto alignment = static_cast<unsigned>(op.getAlignment());
  prefetch(op, op.getArray(), address);
  if (getWidth(address.getType()) != 0)
    LLVM::masked_scatter::create(builder, loc, value, address,
                                 getMask(op.getMask(), value.getType(), loc),
                                 alignment);
  else if (op.getMask() && getWidth(value.getType()) != 0)
    LLVM::MaskedStoreOp::create(builder, loc, value, address, op.getMask(),
                                alignment);
  else
    LLVM::StoreOp::create(builder, loc, value, divert(address, op.getMask()),
                          alignment);
}

void FunctionBuilder::build(KernelOp kernel) {
  declare(kernel);
  IRMapping mapping;
  for (auto [field, value] : llvm::zip(abi.fields, function.getArguments())) {
    if (field.isAddress())
      pointers[field.argument] = value;
    else if (field.kind == Kind::Size || field.kind == Kind::Value)
      mapping.map(field.argument,
                  field.kind == Kind::Size ? toIndex(value) : value);
  }
  for (Operation &op : kernel.getBody()->without_terminator())
    if (!describesLaunch(&op))
      builder.clone(op, mapping);
  LLVM::ReturnOp::create(builder, kernel.getLoc(), ValueRange());

  SmallVector<Operation *> lowered;
  function.walk([&](Operation *op) {
    if (!isa<DspkDialect>(op->getDialect()))
      return;
    builder.setInsertionPoint(op);
    TypeSwitch<Operation *>(op)
        .Case<ScratchOp, SharedOp>(
            [&](auto array) { pointers[array] = lower(array); })
        .Case<BlockIdOp, ThreadIdOp, FinishingOp, StrideOp, ReadOp, ShuffleOp,
              SubgroupFoldOp, MultiplyOp, AwaitOp, ToHalvesOp>(
            [&](auto value) { value.replaceAllUsesWith(lower(value)); })
        .Case([&](FromHalvesOp halves) {
          halves->replaceAllUsesWith(nvidia::lower(builder, halves));
        })
        .Case<WriteOp, AtomicOp, BarrierOp, CopyOp, PublishOp>(
            [&](auto effect) { lower(effect); });
    lowered.push_back(op);
  });
  for (Operation *op : llvm::reverse(lowered))
    op->erase();
}

/// NVIDIA's conversion saturates, and gives 0 for NaN, as the language's does.
static void useSaturatingCasts(ModuleOp module) {
  for (arith::SelectOp select : collect<arith::SelectOp>(module)) {
    Value value = matchSaturatingCast(select);
    if (!value)
      continue;
    OpBuilder builder(select);
    Values scalars = toScalars(builder, value);
    for (Value &scalar : scalars)
      scalar = LLVM::CallIntrinsicOp::create(
                   builder, select.getLoc(), builder.getI32Type(),
                   builder.getStringAttr("llvm.nvvm.f2i.rz"), scalar)
                   .getResult(0);
    replaceOp(select, fromScalars(builder, scalars));
  }
}

static LogicalResult convertUpstreamOps(ModuleOp module, unsigned indexBits) {
  MLIRContext *context = module.getContext();
  LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(indexBits);
  LLVMTypeConverter types(context, options);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  if (failed(applyFullConversion(module, target, std::move(patterns))))
    return failure();
  reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(module));
  return success();
}

void prepareForLlvm(MLIRContext &context) {
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  context.loadDialect<LLVM::LLVMDialect, cf::ControlFlowDialect>();
}

std::unique_ptr<llvm::Module> emitLlvm(KernelOp kernel, const Abi &abi,
                                       const Target &target, bool lineInfo,
                                       llvm::LLVMContext &context) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(kernel.getLoc());
  FunctionBuilder(*module, abi, target).build(kernel);
  if (target.family == Target::Family::Nvidia)
    useSaturatingCasts(*module);
  if (failed(convertUpstreamOps(*module, abi.indexBits)))
    return nullptr;
  if (lineInfo)
    addLineInfo(*module, target);
  std::unique_ptr<llvm::Module> result =
      translateModuleToLLVMIR(*module, context, abi.entry);
  if (result)
    makeEntry(*result, abi, target);
  return result;
}

} // namespace dspk::compiler
