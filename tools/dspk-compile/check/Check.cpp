// The variants that share their types and fixed sizes are a family, and share
// their problems: the examples, then small and large sizes, then one size long
// at a time. A variant whose own conditions refuse most of those gets more.

#include "tools/dspk-compile/check/Check.h"

#include "codegen/Compile.h"
#include "passes/Rewriting.h"
#include "tools/dspk-compile/check/Examples.h"
#include "tools/dspk-compile/check/Inputs.h"

#include "llvm/Support/xxhash.h"

#include <deque>

namespace dspk::compiler {

// Sizes below a vector, around a register tile, and around a block.
static constexpr SizeRange kLeast{1, 1}, kTiny{1, 3}, kSmall{3, 19},
    kLarge{33, 161};
/// One size that takes several blocks or chunks, while the rest are `kShort`.
static constexpr SizeRange kLong{513, 1601}, kShort{1, 9};
/// How many of a kernel's sizes get a problem in which they are long.
static constexpr size_t kLongSizes = 4;
/// An `index` parameter is a window or an offset more often than a length.
static constexpr int64_t kLargestParameter = 21;

/// The ops of one run of the reference, some hundredths of a second...
static constexpr int64_t kBudget = 2'000'000;
/// ...or this many times what the least sizes take, if that is more.
static constexpr int64_t kLeastProblems = 3;
/// While a problem is over its budget, it is drawn again with smaller sizes.
static constexpr double kShrinkage = 0.7;
static constexpr int kAttempts = 12;
/// The elements of a problem's arrays, for each op of its budget.
static constexpr double kElementsPerOp = 0.125;
/// For an example and for the least sizes, which cannot shrink: some seconds.
static constexpr int64_t kLargestBudget = 200'000'000;

/// The problems on which a variant should agree, and the most that are drawn
/// for it alone to get there.
static constexpr size_t kAgreements = 2, kOwnProblems = 8;
/// An array may have this many NaNs for each number. More leaves too little to
/// compare, and fewer would refuse a plain square root.
static constexpr int64_t kNansPerNumber = 3;

using FixedSizes = SmallVector<std::optional<int64_t>>;

namespace {
class Family {
public:
  Family(KernelOp annotated, const Variant &sample, FixedSizes sizes,
         uint64_t seed, Coverage &coverage);

  bool has(const Variant &variant, const FixedSizes &sizes) const {
    return variant.recipe.types == types && sizes == fixed;
  }
  /// False if the example is not for this family.
  bool addExample(ExampleOp example);
  void addProblems();
  size_t countProblems() const { return problems.size(); }
  /// Gives why the variant could not run, or else nothing.
  std::string
  tryVariant(const Variant &variant,
             function_ref<Attempt(const Launch &, unsigned)> launch);

private:
  /// One `dspk.inputs`, or the lack of any.
  struct Source {
    Location location;
    SizeRules rules;
    Program prepare;
    SmallVector<unsigned> unwritten;
    int64_t budget = kLargestBudget;
  };

  bool addProblem(const Source &source, SizeRange usual,
                  std::optional<unsigned> longSize = {});
  double countElements(ArrayRef<Word> sizes);
  /// Runs `work`, and has any Fault say what the launch was.
  void blaming(ArrayRef<Word> numbers, function_ref<void()> work);

  SmallVector<Type> types;
  std::string typeNames;
  FixedSizes fixed;
  OwningOpRef<KernelOp> kernel;
  Program reference;
  std::optional<SizeRules> rules;
  std::vector<Source> sources;
  std::vector<Problem> problems;
  Random random;
};
} // namespace

Family::Family(KernelOp annotated, const Variant &sample, FixedSizes sizes,
               uint64_t seed, Coverage &coverage)
    : types(sample.recipe.types), typeNames(sample.getTypeNames()),
      fixed(std::move(sizes)), kernel(annotated.clone()),
      random(seed +
             llvm::xxh3_64bits(annotated.getSymName().str() + typeNames)) {
  if (failed(chooseTypes(*kernel, sample.recipe)))
    throw Fault{annotated.getLoc(), "this kernel cannot be checked"};
  reference = translate(*kernel, *kernel->getBody(), &coverage);
  rules.emplace(*kernel);
  for (auto [size, value] : llvm::zip(kernel->getBody()->getArguments(), fixed))
    if (value)
      rules->addEquality(Atom(size), *value);

  // A launch without iterations would show nothing.
  SizeRules busy = *rules;
  for (ParallelOp parallel : kernel->getOps<ParallelOp>())
    for (const IndexExpr &count : parallel.getIndices())
      busy.add(count - 1);
  for (InputsOp inputs : kernel->getOps<InputsOp>()) {
    Source &source = sources.emplace_back(
        Source{inputs.getLoc(), busy, translate(*kernel, *inputs.getBody())});
    for (const IndexExpr &condition : inputs.getConditions())
      source.rules.add(condition);
    for (Value array : getPlainOperands(inputs))
      source.unwritten.push_back(cast<BlockArgument>(array).getArgNumber());
  }
  if (sources.empty())
    sources.push_back({kernel->getLoc(), busy});
}

void Family::blaming(ArrayRef<Word> numbers, function_ref<void()> work) try {
  work();
} catch (Fault &fault) {
  std::string given = printNumbers(*kernel, numbers);
  fault.notes.emplace_back(kernel->getLoc(),
                           "in " + typeNames +
                               (given.empty() ? "" : ", with ") + given);
  throw;
}

bool Family::addExample(ExampleOp example) {
  std::optional<Launch> given = readExample(example, *kernel, *rules, random);
  if (!given)
    return false;
  SmallVector<unsigned> unwritten;
  for (const Source &source : sources)
    unwritten.append(source.unwritten);
  blaming(given->numbers, [&] {
    std::optional<Problem> problem =
        Problem::solve(*kernel, reference, *given, kLargestBudget, unwritten);
    if (!problem)
      throw Fault{example.getLoc(), "this example takes too long to interpret"};
    compareWithExample(example, *kernel, problem->getExpected());
    problems.push_back(std::move(*problem));
  });
  return true;
}

double Family::countElements(ArrayRef<Word> sizes) {
  double total = 0;
  for (Value array : kernel->getBody()->getArguments()) {
    if (!isa<ArrayType>(array.getType()))
      continue;
    double elements = 1;
    for (const IndexExpr &size : getShape(array))
      elements *= std::max<double>(Formula(size).evaluate(sizes.data()), 1);
    total += elements;
  }
  return total;
}

bool Family::addProblem(const Source &source, SizeRange usual,
                        std::optional<unsigned> longSize) {
  double scale = 1;
  int64_t budget = source.budget;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::vector<SizeRange> ranges;
    for (BlockArgument size : kernel->getBody()->getArguments()) {
      bool isLong = size.getArgNumber() == longSize;
      auto shrink = [&](int64_t bound) {
        return std::llround(
            std::ceil(bound * (isLong ? std::sqrt(scale) : scale)));
      };
      SizeRange range = isLong ? kLong : usual;
      if (!isShapeSize(size))
        range = {0, std::min(range.high, kLargestParameter)};
      ranges.push_back({shrink(range.low), shrink(range.high)});
    }
    std::optional<std::vector<Word>> sizes = source.rules.draw(ranges, random);
    if (!sizes)
      return false;

    Ending ending = Ending::OverBudget;
    std::optional<Problem> problem;
    if (countElements(*sizes) <= kElementsPerOp * budget) {
      Launch given = drawArguments(*kernel, *sizes, random);
      blaming(given.numbers, [&] {
        ending = source.prepare ? source.prepare(given, {budget, {}, &random})
                                : Ending::Done;
        if (ending == Ending::Done)
          problem = Problem::solve(*kernel, reference, given, budget,
                                   source.unwritten);
      });
    }
    if (problem) {
      problems.push_back(std::move(*problem));
      return true;
    }
    if (ending == Ending::NothingToDraw)
      continue;
    if (usual.high == 1)
      break;
    scale *= kShrinkage;
  }
  return false;
}

static bool isMostlyNan(ArrayRef<Problem> problems, BlockArgument array) {
  int64_t excess = 0;
  for (const Problem &problem : problems) {
    const Tensor &tensor = problem.getExpected().arrays[array.getArgNumber()];
    for (auto [i, word] : llvm::enumerate(tensor.words)) {
      Operation *writer = tensor.writers[i / tensor.parts];
      if (writer && !isa<KernelOp>(writer))
        excess += std::isnan(tensor.type.getValue(word)) ? 1 : -kNansPerNumber;
    }
  }
  return excess > 0;
}

void Family::addProblems() {
  for (Source &source : sources) {
    size_t first = problems.size();
    // Small ones first, whose faults are the easiest to follow.
    int64_t cost = addProblem(source, kLeast) ? problems.back().getCost() : 0;
    source.budget = std::max(kBudget, kLeastProblems * cost);
    for (SizeRange range : {kTiny, kSmall, kLarge})
      addProblem(source, range);
    SmallVector<unsigned> free;
    for (BlockArgument size : kernel->getBody()->getArguments())
      if (isShapeSize(size) && !source.rules.isFixed(size.getArgNumber()))
        free.push_back(size.getArgNumber());
    while (free.size() > kLongSizes)
      free.erase(free.begin() + random.upTo(free.size() - 1));
    for (unsigned size : free)
      addProblem(source, kShort, size);

    if (problems.size() == first)
      throw Fault{
          source.location,
          "found no sizes that suit this kernel's shapes, 'dspk.require' "
          "and 'dspk.inputs', and are small enough to interpret"};
    for (BlockArgument array : kernel->getBody()->getArguments())
      if (isMostlyNan(ArrayRef(problems).drop_front(first), array))
        throw Fault{source.location,
                    "most of %" + getName(array).str() +
                        " comes out as NaN, which checks nothing; draw inputs "
                        "in the kernel's domain with 'dspk.inputs'"};
  }
}

std::string
Family::tryVariant(const Variant &variant,
                   function_ref<Attempt(const Launch &, unsigned)> launch) {
  KernelOp lowered = variant.lowered.get();
  SizeRules own(lowered);
  size_t runs = 0, agreements = 0;
  std::string refusal = "found no sizes that meet its conditions";
  auto tryProblem = [&](Problem &problem) {
    const Launch &given = problem.getGiven();
    if (!own.holds(given.numbers))
      return;
    blaming(given.numbers, [&] {
      Attempt attempt = launch(given, runs);
      if (auto *reason = std::get_if<std::string>(&attempt)) {
        refusal = *reason;
        return;
      }
      ++runs;
      agreements += problem.judge(std::get<std::vector<Output>>(attempt));
    });
  };
  llvm::for_each(problems, tryProblem);

  for (size_t i = 0; i < kOwnProblems && agreements < kAgreements; ++i) {
    Source source = sources[i % sources.size()];
    for (RequireOp require : lowered.getOps<RequireOp>())
      for (const IndexExpr &condition : require.getConditions())
        source.rules.add(condition);
    // A device that refuses what meets the conditions will not relent.
    if (runs == 0 && i > sources.size())
      break;
    if (addProblem(source, i % 2 == 0 ? kLarge : kSmall))
      tryProblem(problems.back());
  }
  if (runs != 0 && agreements == 0)
    throw Fault{kernel->getLoc(),
                "rounding alone changes this kernel's results too much to "
                "check them; give it better conditioned 'dspk.inputs'"};
  return runs == 0 ? refusal : "";
}

static std::string describe(const Variant &variant, StringRef device) {
  return llvm::formatv("on {0} [{1} {2} {3}: {4}]", device,
                       variant.target->name, variant.getTypeNames(),
                       variant.getLayoutName(), variant.recipe.schedule.str());
}

/// A copy of each instance that still has its `dspk.inputs`.
using Annotated = DenseMap<KernelOp, OwningOpRef<KernelOp>>;

/// Gives a summary of what ran.
static std::string checkVariants(KernelOp kernel, const Annotated &annotated,
                                 MutableArrayRef<Variant> variants,
                                 const CheckOptions &options) {
  Coverage coverage;
  std::deque<Family> families;
  SmallVector<Family *> familyOf;
  for (const Variant &variant : variants) {
    FixedSizes fixed;
    for (BlockArgument size : kernel.getBody()->getArguments())
      fixed.push_back(getFixedSize(size, variant.recipe));
    auto found = llvm::find_if(
        families, [&](Family &family) { return family.has(variant, fixed); });
    familyOf.push_back(
        found != families.end()
            ? &*found
            : &families.emplace_back(*annotated.at(variant.source), variant,
                                     fixed, options.seed, coverage));
  }

  size_t examples = 0;
  for (ExampleOp example : kernel->getBlock()->getOps<ExampleOp>()) {
    if (example.getKernel() != kernel.getSymName())
      continue;
    bool ran = llvm::count_if(families, [&](Family &family) {
                 return family.addExample(example);
               }) != 0;
    examples += ran;
    const Selection &selection = options.selection;
    if (!ran && selection.types.empty() && selection.layout.empty() &&
        selection.schedules.empty())
      throw Fault{example.getLoc(),
                  "this example's shapes do not suit the kernel's, or none of "
                  "the kernel's types holds its numbers"};
  }
  for (Family &family : families)
    family.addProblems();
  for (const auto &[line, hasWritten] : coverage)
    if (!*hasWritten)
      emitWarning(line) << "no input of @" << kernel.getSymName()
                        << " made this write, so it is not checked";

  std::string agreed;
  Launcher launcher =
      options.devices.empty() ? Launcher() : loadVariants(variants);
  for (const CheckedDevice &device : options.devices) {
    size_t ran = 0, refused = 0;
    for (auto [number, variant] : llvm::enumerate(variants)) {
      if (!llvm::is_contained(device.targets, variant.target->name))
        continue;
      std::string refusal;
      try {
        refusal = familyOf[number]->tryVariant(
            variant, [&](const Launch &given, unsigned placement) {
              return launcher(number, device.name, given, placement);
            });
      } catch (Fault &fault) {
        fault.message += " " + describe(variant, device.name);
        throw;
      }
      if (refusal.empty())
        ++ran;
      else if (refused++ == 0)
        emitWarning(kernel.getLoc())
            << "not run " << describe(variant, device.name) << ": " << refusal;
    }
    agreed += llvm::formatv("; {0} of {1} variants ran on {2}", ran,
                            ran + refused, device.name);
  }
  size_t problems = 0;
  for (const Family &family : families)
    problems += family.countProblems();
  return llvm::formatv("{0} example{1}, {2} problems{3}", examples,
                       examples == 1 ? "" : "s", problems, agreed);
}

LogicalResult check(ArrayRef<KernelOp> instances, const CheckOptions &options,
                    llvm::raw_ostream &out) {
  KernelOp kernel = instances.front();
  Annotated annotated;
  for (KernelOp instance : instances)
    annotated[instance] = instance.clone();
  std::vector<Variant> variants;
  if (failed(selectVariants(instances, options.selection, variants)) ||
      (!options.devices.empty() && failed(compileVariants(variants, {}))))
    return failure();
  try {
    std::string summary = checkVariants(kernel, annotated, variants, options);
    out << kernel.getSymName() << ": ok (" << summary << ")\n";
    return success();
  } catch (const Fault &fault) {
    InFlightDiagnostic error = emitError(fault.location, fault.message);
    for (const auto &[location, note] : fault.notes)
      error.attachNote(location) << note;
    return error;
  }
}

} // namespace dspk::compiler
