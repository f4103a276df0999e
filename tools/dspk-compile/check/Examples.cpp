#include "tools/dspk-compile/check/Examples.h"

#include "dialect/ir/Literal.h"
#include "tools/dspk-compile/check/Inputs.h"
#include "tools/dspk-compile/check/Problem.h"

namespace dspk::compiler {

/// The share of an array's largest by which a float may be off. It is what
/// writing five digits may cost.
static constexpr double kTolerance = 5e-5;

namespace {
struct Entry {
  SmallVector<int64_t> shape;
  std::vector<Word> words;
  /// Whether the argument's type holds all the numbers.
  bool fits = true;
};
} // namespace

static std::optional<Entry> readEntry(DictionaryAttr literals, Value argument) {
  Attribute lists = literals.get(getName(argument));
  std::optional<Literal> literal =
      lists ? Literal::read(lists, argument.getType()) : std::nullopt;
  if (!literal)
    return std::nullopt;
  NumberType type(argument.getType());
  Entry entry{literal->shape};
  for (Attribute number : literal->numbers) {
    auto integer = dyn_cast<IntegerAttr>(number);
    if (type.isFloat) {
      APFloat real(0.0);
      if (integer)
        real.convertFromAPInt(integer.getValue(), /*IsSigned=*/true,
                              APFloat::rmNearestTiesToEven);
      else
        real = cast<FloatAttr>(number).getValue();
      entry.words.push_back(type.nearest(real.convertToDouble()));
      entry.fits &=
          !real.isFinite() || std::isfinite(toReal(entry.words.back()));
      continue;
    }
    APInt value = integer ? integer.getValue() : APInt();
    entry.fits &= integer && (type.isUnsigned ? value.isIntN(type.bits)
                                              : value.isSignedIntN(type.bits));
    entry.words.push_back(type.wrap(value.getRawData()[0]));
  }
  return entry;
}

std::optional<Launch> readExample(ExampleOp example, KernelOp kernel,
                                  SizeRules rules, Random &random) {
  auto arguments = kernel.getBody()->getArguments();
  SmallVector<IndexExpr> known;
  auto equate = [&](const IndexExpr &size, int64_t value) {
    rules.addEquality(size, value);
    known.push_back(size);
  };
  for (DictionaryAttr literals : {example.getGiven(), example.getExpected()})
    for (Value argument : arguments) {
      std::optional<Entry> entry = readEntry(literals, argument);
      if (entry ? !entry->fits : literals.contains(getName(argument)))
        return std::nullopt;
      if (entry && argument.getType().isIndex())
        equate(Atom(argument), entry->words.front());
      else if (entry && isa<ArrayType>(argument.getType()))
        for (auto [size, length] : llvm::zip(getShape(argument), entry->shape))
          equate(size, length);
    }
  for (BlockArgument size : arguments) {
    if (!size.getType().isIndex() || isShapeSize(size) ||
        example.getGiven().contains(getName(size)))
      continue;
    Attribute preset = getParameter(size).getPreset();
    if (auto number = dyn_cast_if_present<IntegerAttr>(preset))
      equate(Atom(size), number.getInt());
    else if (!preset && llvm::none_of(known, [&](const IndexExpr &expr) {
               return expr.uses(size);
             }))
      throw Fault{example.getLoc(),
                  "this example gives no %" + getName(size).str()};
  }

  std::optional<std::vector<Word>> sizes =
      rules.draw(std::vector(arguments.size(), SizeRange{1, 3}), random);
  if (!sizes)
    return std::nullopt;
  Launch launch = drawArguments(kernel, *sizes, random);
  for (auto [argument, number, tensor] :
       llvm::zip(arguments, launch.numbers, launch.arrays)) {
    std::optional<Entry> entry = readEntry(example.getGiven(), argument);
    if (entry && isa<ArrayType>(argument.getType()))
      tensor.words = entry->words;
    else if (entry)
      number = entry->words.front();
  }
  return launch;
}

void compareWithExample(ExampleOp example, KernelOp kernel,
                        const Launch &results) {
  for (auto [argument, found] :
       llvm::zip(kernel.getBody()->getArguments(), results.arrays)) {
    std::optional<Entry> entry = readEntry(example.getExpected(), argument);
    if (!entry)
      continue;
    Tensor expected = found;
    expected.words = entry->words;
    NumberType type = found.type;
    double allowed = type.isFloat ? kTolerance * getScale(expected) : 0;
    for (auto [i, word] : llvm::enumerate(expected.words)) {
      Operation *writer = found.writers[i / found.parts];
      if (writer && getDistance(type, word, found.words[i]) <= allowed)
        continue;
      Fault fault{example.getLoc(),
                  nameWord(argument, found, i) + " is " +
                      (writer ? type.print(found.words[i]) : "not written") +
                      ", but this example expects " + type.print(word)};
      if (writer && writer != kernel)
        fault.notes.emplace_back(writer->getLoc(), "this wrote it");
      throw fault;
    }
  }
}

} // namespace dspk::compiler
