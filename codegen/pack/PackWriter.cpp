#include "codegen/pack/PackWriter.h"

#include "codegen/Abi.h"
#include "codegen/Selection.h"
#include "passes/search/Estimate.h"
#include "passes/transforms/Shadow.h"
#include "runtime/pack/Format.h"

#include "llvm/Support/Compression.h"
#include "llvm/Support/xxhash.h"

namespace dspk::compiler {

/// Higher levels save a few percent and take much longer.
static constexpr int kCompressionLevel = 12;
/// A schedule that won a measurement is taken to be this much cheaper than the
/// model thinks, since the model's own favourite was among those it beat.
static constexpr double kTunedDiscount = 0.6;
/// The same where the rougher model of teams applies.
static constexpr double kTunedTeamDiscount = 0.1;

/// The number of a kernel's argument among its sizes, or among the rest.
static unsigned getPosition(BlockArgument argument) {
  return llvm::count_if(
      argument.getOwner()->getArguments().take_front(argument.getArgNumber()),
      [&](Value other) {
        return other.getType().isIndex() == argument.getType().isIndex();
      });
}

static schema::Opcode getOpcode(Atom::Kind kind) {
  switch (kind) {
  case Atom::Mul:
    return schema::Opcode::Mul;
  case Atom::FloorDiv:
    return schema::Opcode::FloorDiv;
  case Atom::Mod:
    return schema::Opcode::Mod;
  case Atom::Min:
    return schema::Opcode::Min;
  default:
    return schema::Opcode::Max;
  }
}

static void appendPostfix(const IndexExpr &expr,
                          std::vector<schema::Token> &tokens) {
  using schema::Opcode;
  bool started = expr.getOffset() != 0 || expr.getTerms().empty();
  if (started)
    tokens.emplace_back(Opcode::Constant, expr.getOffset());
  for (const auto &[atom, factor] : expr.getTerms()) {
    if (atom.isCompound()) {
      appendPostfix(atom.getLhs(), tokens);
      appendPostfix(atom.getRhs(), tokens);
      tokens.emplace_back(getOpcode(atom.getKind()), 0);
    } else {
      tokens.emplace_back(Opcode::Size,
                          getPosition(cast<BlockArgument>(atom.getValue())));
    }
    if (factor != 1)
      tokens.insert(tokens.end(),
                    {{Opcode::Constant, factor}, {Opcode::Mul, 0}});
    if (std::exchange(started, true))
      tokens.emplace_back(Opcode::Add, 0);
  }
}

static std::unique_ptr<schema::ExprT> convert(const IndexExpr &expr) {
  auto result = std::make_unique<schema::ExprT>();
  appendPostfix(expr, result->postfix);
  return result;
}

static schema::ElementType getElementType(Type type) {
  using schema::ElementType;
  if (auto array = dyn_cast<ArrayType>(type)) {
    type = array.getElement();
    if (array.getComplex())
      return type.isF32() ? ElementType::C64 : ElementType::C128;
  }
  if (isa<FloatType>(type))
    return type.isF32() ? ElementType::F32 : ElementType::F64;
  // The integers are listed by width, signed before unsigned.
  return static_cast<ElementType>(
      2 * llvm::Log2_32(type.getIntOrFloatBitWidth() / 8) +
      type.isUnsignedInteger());
}

template <typename T>
static T &append(std::vector<std::unique_ptr<T>> &list) {
  return *list.emplace_back(std::make_unique<T>());
}

static void describeSize(BlockArgument value, schema::SizeT &size) {
  size.name = getName(value);
  ParameterAttr parameter = getParameter(value);
  size.kind = parameter ? schema::SizeKind::Parameter : schema::SizeKind::Shape;
  Attribute preset = parameter ? parameter.getPreset() : Attribute();
  if (auto number = dyn_cast_if_present<IntegerAttr>(preset))
    size.default_value = number.getInt();
  if (auto name = dyn_cast_if_present<FlatSymbolRefAttr>(preset)) {
    Operation *module = value.getOwner()->getParentOp()->getParentOp();
    auto tunable = cast<TunableOp>(SymbolTable::lookupSymbolIn(module, name));
    size.kind = schema::SizeKind::Tunable;
    size.candidates = tunable.getCandidates();
    size.doc = tunable.getDoc();
  }
}

static void describeArgument(BlockArgument value, schema::ArgumentT &argument) {
  argument.name = getName(value);
  argument.access = schema::Access::Value;
  if (auto array = dyn_cast<ArrayType>(value.getType())) {
    argument.access = array.getAccess() == Access::In ? schema::Access::In
                      : array.getAccess() == Access::Out
                          ? schema::Access::Out
                          : schema::Access::InOut;
    for (const IndexExpr &extent : getShape(value))
      argument.shape.push_back(convert(extent));
  }
  Attribute preset = getParameter(value).getPreset();
  if (auto real = dyn_cast_if_present<FloatAttr>(preset))
    argument.default_value = real.getValueAsDouble();
  else if (auto integer = dyn_cast_if_present<IntegerAttr>(preset))
    argument.default_value = static_cast<double>(integer.getInt());
}

static void describeKernel(KernelOp source, schema::KernelT &kernel) {
  kernel.name = source.getSymName();
  for (BlockArgument value : source.getBody()->getArguments()) {
    if (value.getType().isIndex())
      describeSize(value, append(kernel.sizes));
    else
      describeArgument(value, append(kernel.arguments));
  }
}

/// The types as the source has them: the lowered kernel's scalars are signless.
static void describeInstance(const Variant &variant,
                             schema::InstanceT &instance) {
  KernelOp source = variant.source;
  instance.name = variant.getTypeNames();
  for (auto [declared, lowered] :
       llvm::zip(source.getBody()->getArgumentTypes(),
                 variant.lowered.get().getBody()->getArgumentTypes())) {
    Type type = declared.isUnsignedInteger() ? declared : lowered;
    for (auto [choice, chosen] :
         llvm::zip(source.getChoices().getAsRange<ChoiceAttr>(),
                   llvm::drop_begin(variant.recipe.types)))
      if (declared ==
          GenericType::get(source.getContext(), choice.getTypeName()))
        type = chosen;
    if (!type.isIndex())
      instance.types.push_back(getElementType(type));
  }
}

static void describeConditions(const Variant &variant,
                               schema::VariantT &entry) {
  KernelOp kernel = variant.lowered.get();
  for (BlockArgument value : kernel.getBody()->getArguments()) {
    if (std::optional<int64_t> fixed = getFixedSize(value, variant.recipe))
      entry.fixed_sizes.emplace_back(getPosition(value), *fixed);
    if (auto array = dyn_cast<ArrayType>(value.getType())) {
      // A GPU reads a complex element in one access.
      unsigned natural = array.getElementBytes() /
                         (variant.target->machine.isGpu ? 1 : array.getParts());
      entry.layouts.emplace_back(array.getUnitAxis(),
                                 std::max(array.getAlignment(), natural));
    } else if (!value.getType().isIndex()) {
      entry.layouts.emplace_back(-1, 1);
    }
  }
  for (RequireOp require : kernel.getOps<RequireOp>())
    for (const IndexExpr &condition : require.getConditions())
      entry.conditions.push_back(convert(condition));
}

static void describeWorkspace(ScratchOp scratch,
                              schema::WorkspaceArrayT &array) {
  array.bytes = convert(scratch.getIndices().front() *
                        scratch.getType().getElementBytes());
  array.zeroed = scratch->hasAttr(kZeroedMark);
}

static void describeLaunch(const Variant &variant, schema::VariantT &entry) {
  KernelOp kernel = variant.lowered.get();
  Abi abi(kernel, variant.target->machine.isGpu, variant.recipe.getIndexBits());
  entry.index_bits = abi.indexBits;
  entry.entry = abi.entry;
  for (const Abi::Field &field : abi.fields) {
    unsigned position = 0;
    if (field.kind == schema::ParameterKind::Workspace) {
      position = entry.workspace.size();
      describeWorkspace(field.argument.getDefiningOp<ScratchOp>(),
                        append(entry.workspace));
    } else if (field.argument) {
      position = getPosition(cast<BlockArgument>(field.argument));
    }
    entry.parameters.emplace_back(field.kind, field.bytes, position, field.axis,
                                  field.offset);
  }
  entry.parameter_bytes = abi.bytes;
  entry.threads = abi.threads;
  entry.subgroup_size = variant.recipe.schedule.subgroup;
  entry.fast_memory_bytes = abi.fastMemoryBytes;
  SmallVector<IndexExpr, 2> grid =
      (*kernel.getOps<GridOp>().begin()).getIndices();
  entry.blocks = convert(grid.front());
  if (grid.size() > 1)
    entry.iterations = convert(grid.back());
  for (HoldOp hold : kernel.getOps<HoldOp>())
    entry.held_bytes = convert(hold.getIndices().front());
  for (WorkersOp workers : kernel.getOps<WorkersOp>()) {
    entry.workers = convert(workers.getIndices().front());
    entry.finishing_blocks = convert(workers.getIndices().back());
  }
}

static void describeVariant(const Variant &variant, schema::VariantT &entry) {
  entry.target = variant.target->name;
  entry.layout_name = variant.getLayoutName();
  entry.schedule = variant.recipe.schedule.str();
  describeConditions(variant, entry);
  describeLaunch(variant, entry);

  SmallVector<uint8_t, 0> compressed;
  llvm::compression::zstd::compress(llvm::arrayRefFromStringRef(variant.code),
                                    compressed, kCompressionLevel);
  entry.code.assign(compressed.begin(), compressed.end());
  entry.code_hash = llvm::xxh3_64bits(variant.code);
  entry.features = static_cast<schema::Feature>(variant.features);

  OwningOpRef<KernelOp> specialized =
      getSpecialized(variant.source, variant.recipe);
  Structure structure(*specialized, variant.isSized);
  double discount = structure.hasTeams ? kTunedTeamDiscount : kTunedDiscount;
  bool isFromTable = variant.rivalsTable ||
                     variant.origin == Variant::Origin::Tuned ||
                     variant.origin == Variant::Origin::Borrowed;
  auto [cycles, latency] =
      getCycleFormulas(structure, variant.recipe.schedule,
                       variant.target->machine, isFromTable ? discount : 1);
  for (HoldOp hold : variant.lowered.get().getOps<HoldOp>())
    if (variant.recipe.schedule.hold)
      cycles = withOccupancy(cycles, hold.getIndices().front(), entry.threads);
  entry.block_cycles = convert(cycles);
  entry.latency_cycles = convert(latency);
}

/// The entry of `list` called `name`. `describe` fills it in if it is new.
template <typename T, typename Describe>
static T &findOrAdd(std::vector<std::unique_ptr<T>> &list, StringRef name,
                    Describe describe) {
  auto found = llvm::find_if(
      list, [&](const auto &entry) { return entry->name == name; });
  if (found != list.end())
    return **found;
  describe(append(list));
  return *list.back();
}

std::string writePack(MutableArrayRef<Variant> variants) {
  schema::PackT pack;
  pack.compiler_version = DSPK_VERSION;
  for (Variant &variant : variants) {
    schema::KernelT &kernel =
        findOrAdd(pack.kernels, variant.source.getSymName(),
                  [&](auto &added) { describeKernel(variant.source, added); });
    schema::InstanceT &instance =
        findOrAdd(kernel.instances, variant.getTypeNames(),
                  [&](auto &added) { describeInstance(variant, added); });
    describeVariant(variant, append(instance.variants));
  }
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(schema::CreatePack(builder, &pack));
  StringRef body = llvm::toStringRef(
      ArrayRef(builder.GetBufferPointer(), builder.GetSize()));
  schema::Header header{schema::kMagic, schema::kFormatVersion, body.size(),
                        llvm::xxh3_64bits(body)};
  return std::string(reinterpret_cast<const char *>(&header), sizeof(header)) +
         body.str();
}

} // namespace dspk::compiler
