// No one tolerance suits a copy, a long sum and an eigensolver. So where a
// variant is more than a few ulps off, the reference runs again with disturbed
// rounding, and the spread of those runs says what each element is allowed.

#include "tools/dspk-compile/check/Problem.h"

#include "dspk/Verify.h"

namespace dspk::compiler {

/// What a float is always allowed, in ulps of its array's largest.
static constexpr double kUlps = 8;
/// What any number is allowed beyond that, in spreads. A smaller factor catches
/// subtler faults, and blames more variants for bad luck.
static constexpr double kSpreads = 8;
/// Runs with disturbed rounding, for as long as a difference is unexplained.
static constexpr unsigned kRuns[] = {0, 2, 8, 32};
/// A difference above this share of an array's largest is no agreement,
/// however well rounding explains it.
static constexpr double kLargestShare = 1e-3;

std::string printNumbers(KernelOp kernel, ArrayRef<Word> numbers) {
  SmallVector<std::string> parts;
  for (auto [argument, number] :
       llvm::zip(kernel.getBody()->getArguments(), numbers))
    if (!isa<ArrayType>(argument.getType()))
      parts.push_back("%" + getName(argument).str() + " = " +
                      NumberType(argument.getType()).print(number));
  return llvm::join(parts, ", ");
}

std::string nameWord(Value array, const Tensor &tensor, size_t word) {
  const char *part = tensor.parts == 1 ? "%"
                     : word % 2 == 0   ? "the real part of %"
                                       : "the imaginary part of %";
  return part + getName(array).str() + tensor.printIndices(word / tensor.parts);
}

double getDistance(NumberType type, Word a, Word b) {
  return verify::distance(type.getValue(a), type.getValue(b));
}

double getScale(const Tensor &tensor) {
  double scale = 0;
  for (Word word : tensor.words)
    if (double size = getDistance(tensor.type, word, 0); std::isfinite(size))
      scale = std::max(scale, size);
  return scale;
}

static Word toWord(NumberType type, long double value) {
  if (type.isFloat)
    return fromReal(static_cast<double>(value));
  return value < 0 ? static_cast<Word>(value)
                   : static_cast<Word>(static_cast<uint64_t>(value));
}

static bool isWritten(Value argument) {
  auto array = dyn_cast<ArrayType>(argument.getType());
  return array && array.getAccess() != Access::In;
}

std::optional<Problem> Problem::solve(KernelOp kernel, const Program &program,
                                      Launch given, int64_t budget,
                                      ArrayRef<unsigned> unwritten) {
  Problem problem;
  problem.kernel = kernel;
  problem.program = program;
  // What `dspk.inputs` computed is in float64 too, but devices get it rounded.
  for (Tensor &tensor : given.arrays) {
    for (Word &word : tensor.words)
      word = tensor.type.decode(tensor.type.encode(word));
    std::ranges::replace_if(tensor.writers, std::identity(),
                            kernel.getOperation());
  }
  problem.expected = problem.given = std::move(given);
  if (program(problem.expected, {.budget = budget, .cost = &problem.cost}) !=
      Ending::Done)
    return std::nullopt;

  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    const Tensor &tensor = problem.expected.arrays[argument.getArgNumber()];
    auto missing = llvm::find(tensor.writers, nullptr);
    if (missing != tensor.writers.end() &&
        !llvm::is_contained(unwritten, argument.getArgNumber()))
      throw Fault{
          argument.getLoc(),
          llvm::formatv("nothing writes %{0}{1}, of the shape {2}; if that is "
                        "meant, say 'dspk.inputs unwritten (%{0})'",
                        getName(argument),
                        tensor.printIndices(missing - tensor.writers.begin()),
                        printList(tensor.shape))};
  }
  return problem;
}

void Problem::measureSpreads(unsigned runs) {
  spreads.resize(expected.arrays.size());
  for (; measuredRuns < runs; ++measuredRuns) {
    Launch disturbed = given;
    // Rounding may decide how long a loop runs.
    if (program(disturbed, {8 * cost, {measuredRuns + 1}}) != Ending::Done)
      continue;
    for (auto [argument, spread, a, b] :
         llvm::zip(kernel.getBody()->getArguments(), spreads, expected.arrays,
                   disturbed.arrays)) {
      spread.resize(isWritten(argument) ? a.words.size() : 0);
      for (auto [i, most] : llvm::enumerate(spread))
        most =
            !a.writers[i / a.parts] != !b.writers[i / a.parts]
                ? INFINITY
                : std::max(most, getDistance(a.type, a.words[i], b.words[i]));
    }
  }
}

bool Problem::judge(ArrayRef<Output> outputs) {
  bool agrees = true;
  for (BlockArgument array : kernel.getBody()->getArguments()) {
    if (!isWritten(array))
      continue;
    unsigned place = array.getArgNumber();
    const Tensor &tensor = expected.arrays[place];
    NumberType type = tensor.type;
    double scale = getScale(tensor);
    // A device may flush subnormal numbers.
    double floor = type.isFloat
                       ? kUlps * scale * toReal(type.getLimit(Limit::Epsilon)) +
                             toReal(type.getLimit(Limit::Tiny))
                       : 0;
    auto wanted = [&](size_t i) {
      return tensor.writers[i / tensor.parts]
                 ? std::optional(type.getValue(tensor.words[i]))
                 : std::nullopt;
    };
    auto getAllowed = [&](size_t i) {
      return floor +
             (spreads[place].empty() ? 0 : kSpreads * spreads[place][i]);
    };
    auto allows = [&](size_t i, double error) {
      if (error <= floor)
        return true;
      agrees &= error <= kLargestShare * scale;
      return llvm::any_of(kRuns, [&](unsigned runs) {
        measureSpreads(runs);
        return error <= getAllowed(i);
      });
    };
    std::optional<verify::Mismatch> wrong =
        verify::findMismatch(outputs[place]->array(), wanted, allows);
    if (!wrong)
      continue;

    size_t i = wrong->index;
    Operation *writer = tensor.writers[i / tensor.parts];
    std::string message =
        nameWord(array, tensor, i) + " is " +
        (wrong->isPoison ? "still poison"
                         : type.print(toWord(type, wrong->found)));
    if (!writer || writer == kernel)
      throw Fault{array.getLoc(),
                  message + ", but the kernel does not write it"};
    message += ", but should be " + type.print(tensor.words[i]);
    if (double allowed = getAllowed(i); allowed > 0)
      message += llvm::formatv(" within {0:e1}", allowed);
    throw Fault{writer->getLoc(), message};
  }
  return agrees;
}

} // namespace dspk::compiler
