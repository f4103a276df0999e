#include "codegen/Selection.h"

#include "passes/Rewriting.h"
#include "passes/search/MatrixSpace.h"
#include "passes/search/Propose.h"

namespace dspk::compiler {

/// The model's schedules for one fast case. Each costs build time, pack size
/// and tuning time. Types but the first have fewer users, and a kernel without
/// loops gains little from more than a wide and a narrow schedule.
static constexpr size_t kProposals = 4, kFewerProposals = 2;
/// The same for matrix units, whose variants come on top.
static constexpr size_t kMatrixProposals = 5;
/// Combinations of types, or of tunables, that one kernel may have.
static constexpr size_t kMaxCombinations = 256;

using Sizes = std::map<std::string, int64_t>;

/// As the runtime names it.
static std::string getElementName(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return !complex                           ? getScalarTypeName(type)
         : complex.getElementType().isF32() ? "c64"
                                            : "c128";
}

std::string Variant::getTypeNames() const {
  return llvm::join(llvm::map_range(recipe.types, getElementName), ",");
}

StringRef Variant::getLayoutName() const {
  return recipe.fastCase ? recipe.fastCase.getCaseName() : "general";
}

OwningOpRef<KernelOp> getSpecialized(KernelOp kernel, const Recipe &recipe) {
  OwningOpRef<KernelOp> copy = kernel.clone();
  if (failed(specialize(*copy, recipe)))
    return nullptr;
  return copy;
}

static bool usesReal(KernelOp kernel) {
  bool found = false;
  auto look = [&](Type type) {
    type.walk([&](Type part) {
      found |= isa<RealType>(part) || part.isInteger(BitsType::kWidth);
    });
  };
  llvm::for_each(kernel.getBody()->getArgumentTypes(), look);
  for (ChoiceAttr choice : kernel.getChoices().getAsRange<ChoiceAttr>())
    llvm::for_each(choice.getTypes().getAsValueRange<TypeAttr>(), look);
  return found;
}

/// Every wanted choice of the generic types. A launch finds its instance by its
/// arguments' types, so `real` is f32 alone where none of them shows it.
static std::vector<SmallVector<Type>> listTypes(KernelOp kernel,
                                                ArrayRef<std::string> wanted) {
  Builder builder(kernel);
  std::vector<SmallVector<Type>> all = {{}};
  auto multiply = [&](SmallVector<Type> options, bool onlyFirst) {
    auto isWanted = [&](Type type) {
      return llvm::is_contained(wanted, getElementName(type));
    };
    for (const SmallVector<Type> &prefix : std::exchange(all, {})) {
      SmallVector<Type> kept = options;
      if (!prefix.empty())
        for (Type &type : kept)
          type = withReal(type, prefix.front());
      if (llvm::any_of(kept, isWanted))
        llvm::erase_if(kept, std::not_fn(isWanted));
      kept.resize(onlyFirst ? 1 : kept.size());
      for (Type type : kept) {
        SmallVector<Type> longer = prefix;
        longer.push_back(type);
        if (all.size() <= kMaxCombinations && !llvm::is_contained(all, longer))
          all.push_back(longer);
      }
    }
  };
  multiply({builder.getF32Type(), builder.getF64Type()}, !usesReal(kernel));
  for (ChoiceAttr choice : kernel.getChoices().getAsRange<ChoiceAttr>())
    multiply(llvm::to_vector(choice.getTypes().getAsValueRange<TypeAttr>()),
             false);
  return all;
}

/// The instance that was parsed for `types`, if any.
static KernelOp findInstance(ArrayRef<KernelOp> instances,
                             ArrayRef<Type> types) {
  const auto *found = llvm::find_if(instances, [&](KernelOp instance) {
    return llvm::all_of_zip(
        instance.getChoices().getAsRange<ChoiceAttr>(), types.drop_front(),
        [&](ChoiceAttr choice, Type type) {
          return !choice.getChosen() ||
                 withReal(choice.getChosen(), types.front()) == type;
        });
  });
  return found == instances.end() ? KernelOp() : *found;
}

/// Every combination of the candidates of the kernel's tunables.
static std::optional<std::vector<Sizes>> listTunables(KernelOp kernel) {
  std::vector<Sizes> all = {{}};
  for (ParameterAttr parameter :
       kernel.getParameters().getAsRange<ParameterAttr>()) {
    auto name = dyn_cast_if_present<FlatSymbolRefAttr>(parameter.getPreset());
    if (!name)
      continue;
    auto tunable = dyn_cast_if_present<TunableOp>(
        SymbolTable::lookupSymbolIn(kernel->getParentOp(), name));
    if (!tunable) {
      kernel.emitOpError("takes ") << name << ", which is no dspk.tunable";
      return std::nullopt;
    }
    for (const Sizes &prefix : std::exchange(all, {}))
      for (int64_t candidate : tunable.getCandidates())
        if (all.size() <= kMaxCombinations)
          all.emplace_back(prefix)[parameter.getParameterName().str()] =
              candidate;
  }
  return all;
}

/// The values that the fast cases give to sizes that had best be constant:
/// those of scratch, and any at all where loops must be unrolled. The general
/// variant is compiled for each, and unless such a loop needs them, for any
/// size too.
static std::vector<Sizes> listConstantSizes(KernelOp kernel) {
  bool canBeOpen = llvm::all_of(collect<LoopOp>(kernel), [](LoopOp loop) {
    return !loop.getUnrolled() || loop.getCount().getConstant();
  });
  auto sizesScratch = [&](Value size) {
    return llvm::any_of(collect<ScratchOp>(kernel), [&](ScratchOp scratch) {
      return llvm::any_of(scratch.getIndices(),
                          [&](auto &e) { return e.uses(size); });
    });
  };
  bool fixesScratch = false;
  std::vector<Sizes> all;
  for (FastAttr fastCase : getFastCases(kernel)) {
    Sizes sizes;
    for (BlockArgument size : kernel.getBody()->getArguments())
      if (std::optional<int64_t> value =
              getFixedSize(size, Recipe{.fastCase = fastCase});
          value && (!canBeOpen || sizesScratch(size))) {
        sizes[getName(size).str()] = *value;
        fixesScratch |= sizesScratch(size);
      }
    if (!llvm::is_contained(all, sizes))
      all.push_back(sizes);
  }
  if (all.empty() ||
      (fixesScratch && canBeOpen && !llvm::is_contained(all, Sizes())))
    all.emplace_back();
  return all;
}

namespace {
/// A launch on dense arrays, as far as the caller's sizes describe it.
struct Launch {
  Launch(KernelOp kernel, const Structure &structure, const Machine &machine,
         const Sizes &sizes);

  std::vector<double> extents;
  bool alignedRows = true;
  /// A size that the extents need, and that was not given.
  StringRef missing;
};
} // namespace

Launch::Launch(KernelOp kernel, const Structure &structure,
               const Machine &machine, const Sizes &sizes) {
  auto getSize = [&](const Atom &leaf) -> IndexExpr {
    StringRef name = getName(leaf.getValue());
    if (auto given = sizes.find(name.str()); given != sizes.end())
      return given->second;
    if (ParameterAttr parameter =
            getParameter(cast<BlockArgument>(leaf.getValue())))
      if (auto preset = dyn_cast_if_present<IntegerAttr>(parameter.getPreset()))
        return preset.getInt();
    missing = name;
    return 0;
  };
  for (const Structure::Axis &axis : structure.axes)
    extents.push_back(std::max(
        static_cast<double>(axis.extent.map(getSize).getOffset()), 1.0));
  for (Value argument : kernel.getBody()->getArguments())
    if (auto array = dyn_cast<ArrayType>(argument.getType());
        array && array.getRank() > 1) {
      int64_t length =
          getShape(argument)[array.getUnitAxis()].map(getSize).getOffset();
      alignedRows &=
          length * array.getElementBytes() % machine.vectorBytes == 0;
    }
}

/// Schedules to time for a launch.
static std::vector<Schedule> search(const Structure &structure,
                                    const Machine &machine,
                                    const Launch &launch, size_t count) {
  std::vector<Schedule> found = searchSchedules(
      structure, machine, launch.extents, launch.alignedRows, count);
  for (const Schedule &schedule : listMatrixSchedules(structure, machine))
    if (launch.alignedRows || schedule.aligned.empty())
      found.push_back(schedule);
  return found;
}

/// The tables' schedules for variants like `sample`. Failing any for its exact
/// types, those for the same `real` serve: the others only change the loads.
static std::pair<std::vector<Schedule>, Variant::Origin>
findTuned(Variant &sample, ArrayRef<TunedSchedule> entries) {
  std::vector<Schedule> exact, similar;
  std::string types = sample.getTypeNames();
  for (const TunedSchedule &entry : entries) {
    if (entry.target != sample.target->name ||
        entry.kernel != sample.source.getSymName() ||
        entry.layout != sample.getLayoutName() ||
        StringRef(entry.types).split(',').first !=
            StringRef(types).split(',').first)
      continue;
    std::vector<Schedule> &list = entry.types == types ? exact : similar;
    if (!llvm::is_contained(list, entry.schedule))
      list.push_back(entry.schedule);
  }
  if (exact.empty())
    return {similar, Variant::Origin::Borrowed};
  return {exact, Variant::Origin::Tuned};
}

namespace {
/// Selects the variants of one kernel for one target and choice of types.
struct Selector {
  KernelOp kernel;
  const Selection &options;
  const Target &target;
  SmallVector<Type> types;
  ArrayRef<Sizes> tunables;
  std::vector<Variant> &variants;

  Recipe getRecipe(FastAttr fastCase, const Sizes &fixed,
                   const Sizes &values) const {
    return {types, fastCase, fixed, Schedule{.values = values}, target.machine};
  }

  void add(Recipe recipe, Schedule schedule, Variant::Origin origin) {
    schedule.values.merge(recipe.schedule.values);
    recipe.schedule = std::move(schedule);
    // A fast variant that overflows fast memory would only be slow.
    recipe.spills = !recipe.fastCase || origin == Variant::Origin::Required;
    recipe.hasKnownSizes = !options.sizes.empty();
    variants.push_back({kernel, &target, std::move(recipe), origin});
  }

  size_t countProposals(KernelOp specialized) const;
  LogicalResult selectFast(FastAttr fastCase);
  LogicalResult selectGeneral();
};
} // namespace

size_t Selector::countProposals(KernelOp specialized) const {
  bool isFirst = types.front().isF32();
  for (auto [choice, type] :
       llvm::zip(KernelOp(kernel).getChoices().getAsRange<ChoiceAttr>(),
                 llvm::drop_begin(types)))
    isFirst &= type == *choice.getTypes().getAsValueRange<TypeAttr>().begin() ||
               type.isF32();
  size_t count = isFirst ? kProposals : kFewerProposals;
  return collect<LoopOp>(specialized).empty() ? count / 2 : count;
}

LogicalResult Selector::selectFast(FastAttr fastCase) {
  Variant sample{kernel, &target, getRecipe(fastCase, {}, tunables.front())};
  for (const Schedule &schedule : options.schedules)
    add(sample.recipe, schedule, Variant::Origin::Required);
  if (!options.schedules.empty())
    return success();

  auto [known, origin] = findTuned(sample, options.tuned);
  for (const Schedule &schedule : known)
    add(sample.recipe, schedule, origin);
  for (const Sizes &values : tunables) {
    Recipe recipe = getRecipe(fastCase, {}, values);
    OwningOpRef<KernelOp> specialized = getSpecialized(kernel, recipe);
    if (!specialized)
      return failure();
    auto share = [&](size_t count) {
      return llvm::divideCeil(count, tunables.size());
    };
    const Machine &machine = target.machine;
    Structure structure(*specialized);
    Launch launch(*specialized, structure, machine, options.sizes);
    if (options.search != 0 && !launch.missing.empty())
      return kernel.emitError("a search needs the size ") << launch.missing;
    if (options.search != 0 ||
        (!options.sizes.empty() && launch.missing.empty()))
      structure = Structure(*specialized, /*isSized=*/true);
    std::vector<Schedule> schedules;
    if (options.search != 0) {
      schedules = search(structure, machine, launch, share(options.search));
    } else {
      size_t most = countProposals(*specialized);
      auto others =
          llvm::filter_to_vector(known, std::not_fn(&Schedule::matrix));
      schedules =
          structure.isSized
              ? proposeForExtents(structure, machine, others, launch.extents)
              : proposeSchedules(structure, machine, others, share(most));
      llvm::append_range(schedules, proposeMatrixSchedules(
                                        structure, machine, known,
                                        most == kProposals ? kMatrixProposals
                                                           : kFewerProposals));
    }
    for (const Schedule &schedule : schedules)
      if (!llvm::is_contained(known, schedule)) {
        add(recipe, schedule, Variant::Origin::Proposed);
        variants.back().isSized = structure.isSized;
        variants.back().rivalsTable = schedule.matrix && !known.empty();
      }
  }
  return success();
}

LogicalResult Selector::selectGeneral() {
  // Later sizes may pass the limits on unrolling.
  Variant::Origin origin = Variant::Origin::Required;
  for (const Sizes &fixed : listConstantSizes(kernel))
    for (const Sizes &values : tunables) {
      Recipe recipe = getRecipe({}, fixed, values);
      OwningOpRef<KernelOp> specialized = getSpecialized(kernel, recipe);
      if (!specialized)
        return failure();
      add(recipe, getGeneralSchedule(Structure(*specialized), target.machine),
          std::exchange(origin, Variant::Origin::Proposed));
    }
  return success();
}

LogicalResult selectVariants(ArrayRef<KernelOp> instances,
                             const Selection &options,
                             std::vector<Variant> &variants) {
  KernelOp kernel = instances.front();
  std::optional<std::vector<Sizes>> tunables = listTunables(kernel);
  if (!tunables || !llvm::all_of(instances, [](KernelOp k) {
        return succeeded(admit(k, {}));
      }))
    return failure();
  std::vector<SmallVector<Type>> allTypes = listTypes(kernel, options.types);
  if (std::max(tunables->size(), allTypes.size()) > kMaxCombinations)
    return kernel.emitOpError("has more than ")
           << kMaxCombinations << " combinations of types or tunables";

  SmallVector<FastAttr> cases = getFastCases(kernel);
  if (!options.layout.empty()) {
    llvm::erase_if(
        cases, [&](FastAttr c) { return c.getCaseName() != options.layout; });
    if (cases.empty() && options.layout != "general")
      return kernel.emitOpError("has no fast case '") << options.layout << "'";
  }
  for (const Target &target : options.targets)
    for (const SmallVector<Type> &types : allTypes) {
      KernelOp instance = findInstance(instances, types);
      if (!instance)
        continue;
      Selector selector{instance, options, target, types, *tunables, variants};
      for (FastAttr fastCase : cases)
        if (failed(selector.selectFast(fastCase)))
          return failure();
      if (failed(selector.selectGeneral()))
        return failure();
    }
  return success();
}

} // namespace dspk::compiler
