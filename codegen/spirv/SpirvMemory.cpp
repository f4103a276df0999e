#include "codegen/spirv/SpirvMemory.h"

#include "codegen/spirv/MergeReads.h"
#include "runtime/pack/Format.h"

#include <numeric>

namespace dspk::compiler {

using spirv::Decoration;
using spirv::StorageClass;
using spirv::StructType;

/// Push constants narrower than a word need features that some devices lack.
static constexpr unsigned kWordBytes = 4;

/// A block whose members all have `decorations`.
static StructType getBlockType(ArrayRef<Type> members,
                               ArrayRef<uint32_t> offsets,
                               ArrayRef<Decoration> decorations = {}) {
  auto unit = UnitAttr::get(members.front().getContext());
  SmallVector<StructType::MemberDecorationInfo> ofMembers;
  for (uint32_t member = 0; member < members.size(); ++member)
    for (Decoration decoration : decorations)
      ofMembers.emplace_back(member, decoration, unit);
  return StructType::get(members, offsets, ofMembers,
                         {{Decoration::Block, unit}});
}

static Value toPointer(SpirvBuilder &builder, Value address, StructType block) {
  return builder.make<spirv::ConvertUToPtrOp>(
      spirv::PointerType::get(block, StorageClass::PhysicalStorageBuffer),
      address);
}

static Value getMember(SpirvBuilder &builder, Value block, int64_t member) {
  return builder.getElement(block,
                            builder.constant(builder.getI32Type(), member));
}

/// An access through a device address must state its alignment, which for all
/// of ours is their size.
static void stateAlignment(auto access) {
  auto pointer = cast<spirv::PointerType>(access.getPtr().getType());
  if (pointer.getStorageClass() != StorageClass::PhysicalStorageBuffer)
    return;
  access.setMemoryAccess(spirv::MemoryAccess::Aligned);
  access.setAlignment(
      *cast<spirv::SPIRVType>(pointer.getPointeeType()).getSizeInBytes());
}

static Value load(SpirvBuilder &builder, Value pointer) {
  auto access = spirv::LoadOp::create(builder, pointer);
  stateAlignment(access);
  return access;
}

static Value getParameterBlock(SpirvBuilder &builder, const Abi &abi) {
  SmallVector<Type> members;
  SmallVector<uint32_t> offsets;
  for (const Abi::Field &field : abi.fields)
    if (field.offset % kWordBytes == 0) {
      members.push_back(
          builder.getIntegerType(8 * std::max(field.bytes, kWordBytes)));
      offsets.push_back(field.offset);
    }
  if (abi.bytes <= schema::kPushConstantBytes)
    return builder.declareGlobal(getBlockType(members, offsets),
                                 StorageClass::PushConstant);
  Value pushed = builder.declareGlobal(
      getBlockType({builder.getI64Type()}, {0}), StorageClass::PushConstant);
  return toPointer(builder, load(builder, getMember(builder, pushed, 0)),
                   getBlockType(members, offsets, Decoration::NonWritable));
}

Values readParameters(SpirvBuilder &builder, const Abi &abi) {
  Value block = getParameterBlock(builder, abi), word;
  int64_t member = 0;
  Values values;
  for (const Abi::Field &field : abi.fields) {
    int64_t shift = 8 * int64_t{field.offset % kWordBytes};
    if (shift == 0)
      word = load(builder, getMember(builder, block, member++));
    Value value = shift == 0
                      ? word
                      : builder.apply<spirv::ShiftRightLogicalOp>(
                            word, builder.constant(word.getType(), shift));
    value = builder.resize(value, builder.getIntegerType(8 * field.bytes),
                           /*isSigned=*/false);
    if (field.kind == schema::ParameterKind::Value)
      value =
          builder.bitcast(value, builder.getLaneType(field.argument.getType()));
    values.push_back(value);
  }
  return values;
}

SpirvArray::SpirvArray(SpirvBuilder &builder, Value array)
    : builder(builder),
      scalar(builder.getLaneType(getArrayType(array).getSignlessElement())),
      scalarBytes(llvm::divideCeil(scalar.getIntOrFloatBitWidth(), 8)),
      parts(getArrayType(array).getParts()) {}

Type SpirvArray::getPieceType(int64_t count) const {
  if (count > kMaxAccessScalars)
    return VectorType::get(count * scalarBytes / kWordBytes,
                           builder.getI32Type());
  return count == 1 ? scalar : VectorType::get(count, scalar);
}

int64_t SpirvArray::getPieceSize(const SpirvPlace &place, int64_t count) const {
  int64_t aligned = std::min(place.alignment, kMaxAccessBytes) / scalarBytes;
  return std::gcd(count, std::max<int64_t>(aligned, 1));
}

Value SpirvArray::pack(ArrayRef<Value> scalars) {
  if (scalars.size() == 1)
    return scalars.front();
  Values members(scalars);
  if (std::ssize(scalars) > kMaxAccessScalars) {
    members.clear();
    size_t perWord = kWordBytes / scalarBytes;
    for (size_t i = 0; i < scalars.size(); i += perWord)
      members.push_back(builder.bitcast(pack(scalars.slice(i, perWord)),
                                        builder.getI32Type()));
  }
  return builder.make<spirv::CompositeConstructOp>(
      getPieceType(std::ssize(scalars)), members);
}

void SpirvArray::unpack(Value piece, Values &scalars) {
  int64_t members = getWidth(piece.getType());
  if (members == 0)
    return scalars.push_back(piece);
  for (int32_t i = 0; i < members; ++i) {
    Value part = spirv::CompositeExtractOp::create(builder, piece, ArrayRef(i));
    if (part.getType() == scalar)
      scalars.push_back(part);
    else
      unpack(builder.bitcast(part, getPieceType(kWordBytes / scalarBytes)),
             scalars);
  }
}

Values SpirvArray::read(const SpirvPlace &place, int64_t count) {
  int64_t size = getPieceSize(place, count);
  Values scalars;
  for (int64_t done = 0; done < count; done += size)
    unpack(load(builder, point(place, done, size)), scalars);
  return scalars;
}

void SpirvArray::write(const SpirvPlace &place, ArrayRef<Value> scalars) {
  int64_t size = getPieceSize(place, std::ssize(scalars));
  for (int64_t done = 0; done < std::ssize(scalars); done += size) {
    Value piece = pack(scalars.slice(done, size));
    stateAlignment(
        spirv::StoreOp::create(builder, point(place, done, size), piece));
  }
}

void SpirvArray::accumulate(const SpirvPlace &place, StringRef fold,
                            Value term) {
  if (scalar.isInteger(64))
    builder.require(schema::Feature::Int64Atomics);
  Value pointer = point(place, 0, 1);
  auto create = [&]<typename OpT>() {
    OpT::create(builder, scalar, pointer, spirv::Scope::Device,
                spirv::MemorySemantics::None, term);
  };
  if (fold == "add")
    create.template operator()<spirv::AtomicIAddOp>();
  else if (fold == "min")
    create.template operator()<spirv::AtomicSMinOp>();
  else
    create.template operator()<spirv::AtomicSMaxOp>();
}

namespace {
/// Reached by arithmetic on its address, since an access chain's index may not
/// be negative.
class DeviceArray final : public SpirvArray {
public:
  DeviceArray(SpirvBuilder &builder, Value array, Value address)
      : SpirvArray(builder, array), address(address) {
    auto barriers = collect<BarrierOp>(array.getParentBlock()->getParentOp());
    // The runtime has checked that what is written overlaps nothing else. That
    // is not Restrict, though, for each access makes a pointer of its own.
    if (llvm::none_of(array.getUsers(), llvm::IsaPred<WriteOp, AtomicOp>))
      decorations = {Decoration::NonWritable, Decoration::Restrict};
    else if (llvm::any_of(array.getUsers(), [](Operation *user) {
               auto read = dyn_cast<ReadOp>(user);
               return read && read.getLive();
             }))
      decorations = {Decoration::Coherent, Decoration::Volatile};
    else if (llvm::any_of(barriers, std::mem_fn(&BarrierOp::getGlobal)))
      decorations = {Decoration::Coherent};
  }

private:
  Value point(const SpirvPlace &place, int64_t skipped,
              int64_t count) override {
    Type type = address.getType();
    Value sum = address;
    if (place.base) {
      Value base = builder.resize(place.base, type, /*isSigned=*/true);
      sum = builder.apply<spirv::IAddOp>(
          sum, builder.apply<spirv::IMulOp>(
                   base, builder.constant(type, parts * scalarBytes)));
    }
    if (int64_t bytes = (place.constant * parts + skipped) * scalarBytes)
      sum = builder.apply<spirv::IAddOp>(sum, builder.constant(type, bytes));
    StructType block = getBlockType(getPieceType(count), {0}, decorations);
    return getMember(builder, toPointer(builder, sum, block), 0);
  }

  Value address;
  SmallVector<Decoration, 2> decorations;
};

/// A variable has one type for all its accesses. So it is an array of vectors
/// as wide as the widest, and narrower ones take a component at a time.
class VariableArray final : public SpirvArray {
public:
  VariableArray(SpirvBuilder &builder, Value array, int64_t elements,
                bool isShared)
      : SpirvArray(builder, array) {
    auto widen = [&](auto access, Type type) {
      SpirvPlace place{{}, 0, static_cast<int64_t>(access.getAlignment())};
      int64_t count = std::max<int64_t>(getWidth(type), 1);
      if (isShared)
        width = std::clamp(SpirvArray::getPieceSize(place, count), width,
                           kMaxAccessScalars);
    };
    for (Operation *user : array.getUsers())
      if (auto read = dyn_cast<ReadOp>(user))
        widen(read, read.getType());
      else if (auto write = dyn_cast<WriteOp>(user))
        widen(write, write.getValue().getType());
    auto type = spirv::ArrayType::get(
        getPieceType(width),
        llvm::divideCeil(std::max<int64_t>(elements, 1) * parts, width));
    variable = isShared ? builder.declareGlobal(type, StorageClass::Workgroup)
                        : builder.declareLocal(type);
  }

private:
  int64_t getPieceSize(const SpirvPlace &place, int64_t count) const override {
    return SpirvArray::getPieceSize(place, count) >= width ? width : 1;
  }

  Value point(const SpirvPlace &place, int64_t skipped,
              int64_t count) override {
    Type word = builder.getI32Type();
    auto number = [&](int64_t value) { return builder.constant(word, value); };
    // Whole vectors of the constant are added last, so that accesses share the
    // rest.
    int64_t constant = place.constant * parts + skipped;
    int64_t vectors = llvm::divideFloorSigned(constant, width);
    Value rest = number(constant - vectors * width);
    if (place.base) {
      Value base = builder.resize(place.base, word, /*isSigned=*/true);
      if (parts != 1)
        base = builder.apply<spirv::IMulOp>(base, number(parts));
      rest = builder.apply<spirv::IAddOp>(base, rest);
    }
    Value index = width == 1 ? rest
                             : builder.apply<spirv::ShiftRightArithmeticOp>(
                                   rest, number(llvm::Log2_64(width)));
    Values indices = {builder.apply<spirv::IAddOp>(index, number(vectors))};
    if (count != width)
      indices.push_back(
          place.alignment >= width * scalarBytes
              ? number(skipped % width)
              : builder.apply<spirv::BitwiseAndOp>(rest, number(width - 1)));
    return builder.getElement(variable, indices);
  }

  int64_t width = 1;
  Value variable;
};
} // namespace

std::unique_ptr<SpirvArray> SpirvArray::atAddress(SpirvBuilder &builder,
                                                  Value array, Value address) {
  return std::make_unique<DeviceArray>(builder, array, address);
}

std::unique_ptr<SpirvArray> SpirvArray::declare(SpirvBuilder &builder,
                                                SharedOp array) {
  return std::make_unique<VariableArray>(builder, array, array.getElements(),
                                         /*isShared=*/true);
}

std::unique_ptr<SpirvArray> SpirvArray::declare(SpirvBuilder &builder,
                                                ScratchOp array) {
  return std::make_unique<VariableArray>(
      builder, array, llvm::product_of(array.getConstantShape()),
      /*isShared=*/false);
}

} // namespace dspk::compiler
