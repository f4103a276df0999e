#include "passes/matrix/Halves.h"

namespace dspk::compiler {

using namespace arith;

/// The bits of a float32 grow by this much when it doubles, and are these
/// for 1.
static constexpr int64_t kOctave = 1 << 23, kOne = 127 * kOctave;
/// The exponent that scaling gives the largest value.
static constexpr int64_t kTop = 14;
/// The octaves under the largest value in which the halves keep all digits.
static constexpr int64_t kHeldOctaves = 26;
/// The exponents that the largest value may have. Within them, the product of
/// two inverse scales and the low weight is a normal number, and no chunk's sum
/// overflows.
static constexpr int64_t kLowest = -43, kHighest = 56;
/// A sum of few terms that count has little rounding for the split to hide in:
/// by an identity matrix, it has none. So one sample in this many must be
/// within so many octaves of the largest value. More of either is stricter, and
/// sends more data the slow way.
static constexpr int64_t kOneIn = 4, kCountingOctaves = 12;
/// Outweighs the votes of a whole subgroup.
static constexpr int64_t kVeto = -1024;

SlabScale chooseScale(OpBuilder &builder, Location loc, const Team &subgroup,
                      const SlabSample &sample, const Recipe &recipe) {
  ImplicitLocOpBuilder at(loc, builder);
  Type word = at.getI32Type();
  auto number = [&](int64_t value) {
    return createInteger(at, loc, word, value);
  };
  auto add = [&](Value bits, int64_t more) -> Value {
    return AddIOp::create(at, bits, number(more));
  };
  auto isBelow = [&](Value a, Value b) -> Value {
    return CmpIOp::create(at, CmpIPredicate::ult, a, b);
  };
  auto fold = [&](StringRef name, Value own) {
    return subgroup.fold(at, loc, Fold(own.getDefiningOp(), name), own, recipe)
        .front();
  };
  // As bits, among which NaN is the largest.
  auto findLargest = [&](ValueRange values) -> Value {
    Value largest = math::AbsFOp::create(at, values.front());
    for (Value value : values.drop_front())
      largest =
          MaximumFOp::create(at, largest, math::AbsFOp::create(at, value));
    return AndIOp::create(at, BitcastOp::create(at, word, largest),
                          number(INT32_MAX));
  };

  Value largest = fold("max", findLargest(sample.all));
  Value exponent = AndIOp::create(at, largest, number(-kOctave));
  Value usable = MinSIOp::create(
      at, MaxSIOp::create(at, exponent, number(kOne + kLowest * kOctave)),
      number(kOne + kHighest * kOctave));

  Value counts = isBelow(add(usable, -kCountingOctaves * kOctave),
                         findLargest(sample.few));
  Value vote = SelectOp::create(
      at, sample.fewAreTerms,
      SelectOp::create(at, counts, number(kOneIn - 1), number(-1)), number(0));
  if (!sample.mayRoundTiny) {
    // Doubling drops the sign, and zero then wraps around to the largest.
    auto rank = [&](Value bits) {
      return add(AddIOp::create(at, bits, bits), -1);
    };
    Value least = number(-1);
    for (Value value : sample.all)
      least =
          MinUIOp::create(at, least, rank(BitcastOp::create(at, word, value)));
    vote = SelectOp::create(
        at, isBelow(least, rank(add(usable, -kHeldOctaves * kOctave))),
        number(kVeto), vote);
  }
  Value holds = AndIOp::create(
      at, CmpIOp::create(at, CmpIPredicate::eq, exponent, usable),
      CmpIOp::create(at, CmpIPredicate::sge, fold("add", vote), number(0)));
  holds = OrIOp::create(at, holds, isBelow(largest, number(1)));

  Value inverse = add(usable, -kTop * kOctave);
  return {BitcastOp::create(at, at.getF32Type(),
                            SubIOp::create(at, number(2 * kOne), inverse)),
          SelectOp::create(at, holds, inverse, number(-1))};
}

Value judgeFinite(OpBuilder &builder, Location loc, const Team &subgroup,
                  ValueRange values, const Recipe &recipe) {
  ImplicitLocOpBuilder at(loc, builder);
  Value zero = createConstant(at, loc, values.front().getType(), 0);
  Value probe = zero;
  for (Value value : values)
    probe = math::FmaOp::create(at, value, zero, probe);
  auto own =
      ExtSIOp::create(at, at.getI32Type(),
                      CmpFOp::create(at, CmpFPredicate::UNO, probe, probe));
  return subgroup.fold(at, loc, Fold(own, "min"), own.getResult(), recipe)
      .front();
}

std::array<Values, 2> splitInHalves(OpBuilder &builder, Location loc,
                                    ValueRange values, Value scale) {
  ImplicitLocOpBuilder at(loc, builder);
  Type real = at.getF32Type(), word = at.getI32Type();
  auto pack = [&](ValueRange pair) -> Value {
    return ToHalvesOp::create(at, word, pair[0], pair[1]);
  };
  Value lift = createConstant(at, loc, real, 1 / kLowWeight);
  std::array<Values, 2> words;
  for (size_t first = 0; first < values.size(); first += 2) {
    Values pair;
    for (Value value : values.slice(first, 2))
      pair.push_back(MulFOp::create(at, value, scale));
    words[0].push_back(pack(pair));
    auto highs = FromHalvesOp::create(at, real, real, words[0].back());
    for (auto [value, high] : llvm::zip(pair, highs.getResults()))
      value = MulFOp::create(at, SubFOp::create(at, value, high), lift);
    words[1].push_back(pack(pair));
  }
  return words;
}

} // namespace dspk::compiler
