// A local search: while a condition is broken, one of its sizes takes the value
// that mends it and breaks the fewest others.

#include "tools/dspk-compile/check/Sizes.h"

namespace dspk::compiler {

// More of any of these solves harder conditions, and is slower to give up.
static constexpr int kStarts = 12, kMends = 40, kFreshDraws = 12;
/// A size tries every neighbour up to this far off, and then ever fewer.
static constexpr int64_t kNear = 2048, kFar = 1 << 24;
/// Stands for no bound, and leaves room to add a range.
static constexpr int64_t kUnbounded = int64_t{1} << 61;

SizeRules::SizeRules(KernelOp kernel)
    : bounds(kernel.getBody()->getNumArguments(), {-kUnbounded, kUnbounded}) {
  for (Value argument : kernel.getBody()->getArguments())
    if (isa<ArrayType>(argument.getType()))
      for (const IndexExpr &size : getShape(argument))
        add(size);
    else if (isShapeSize(argument))
      add(Atom(argument));
  for (RequireOp require : kernel.getOps<RequireOp>())
    for (const IndexExpr &condition : require.getConditions())
      add(condition);
}

void SizeRules::add(const IndexExpr &condition) {
  conditions.emplace_back(condition);
  if (condition.getTerms().size() != 1)
    return;
  const auto &[atom, factor] = condition.getTerms().front();
  if (!atom.getValue())
    return;
  SizeRange &bound =
      bounds[cast<BlockArgument>(atom.getValue()).getArgNumber()];
  int64_t room = std::clamp(
      llvm::divideFloorSigned(condition.getOffset(), std::abs(factor)),
      -kUnbounded, kUnbounded);
  if (factor > 0)
    bound.low = std::max(bound.low, -room);
  else
    bound.high = std::min(bound.high, room);
}

void SizeRules::addEquality(const IndexExpr &expr, int64_t value) {
  add(expr - value);
  add(value - expr);
}

Word SizeRules::drawOne(unsigned slot, SizeRange range, Random &random) const {
  auto [least, most] = bounds[slot];
  int64_t span = range.high - range.low;
  if (least > range.low)
    range = {least, least + span};
  // A size goes below zero only if its author has said that it may.
  else if (least < 0 && least != -kUnbounded)
    range.low = std::max(least, -range.high - 1);
  if (most < range.high)
    range = {std::max(least, std::min(range.low, most - most / 2)), most};
  if (range.high <= range.low)
    return range.high;
  Word size =
      range.low + static_cast<Word>(random.upTo(range.high - range.low));
  return size > 2 && size < range.high && random.upTo(1) ? size | 1 : size;
}

size_t SizeRules::countBroken(ArrayRef<Word> sizes) const {
  return llvm::count_if(conditions, [&](const Formula &condition) {
    return condition.evaluate(sizes.data()) < 0;
  });
}

void SizeRules::mend(const Formula &broken, ArrayRef<SizeRange> ranges,
                     std::vector<Word> &sizes, Random &random) const {
  SmallVector<unsigned> slots;
  broken.getSlots(slots);
  llvm::erase_if(slots, [&](unsigned slot) { return isFixed(slot); });
  if (slots.empty())
    return;
  unsigned slot = slots[random.upTo(slots.size() - 1)];
  Word start = sizes[slot], best = start;
  size_t fewest = SIZE_MAX;
  auto mends = [&](Word value) {
    sizes[slot] = value;
    if (value < bounds[slot].low || value > bounds[slot].high ||
        broken.evaluate(sizes.data()) < 0)
      return false;
    // Nothing is gained by a size of zero or less that the ranges do not have.
    size_t cost = 2 * countBroken(sizes) +
                  (value <= 0 && ranges[slot].low > 0) +
                  (value < 0 && bounds[slot].low == -kUnbounded);
    if (cost <= fewest)
      std::tie(fewest, best) = std::pair(cost, value);
    return true;
  };
  for (int i = 0; i < kFreshDraws && fewest != 0; ++i)
    mends(drawOne(slot, ranges[slot], random));
  for (int64_t sign : {1, -1})
    for (int64_t distance = 1; distance < kFar && fewest != 0;
         distance += distance < kNear ? 1 : distance / 8) {
      Word value = start + sign * distance;
      if (!mends(value))
        continue;
      // Prefers a little slack to the very edge of a condition.
      mends(value + sign * static_cast<Word>(random.upTo(3)));
      break;
    }
  sizes[slot] = best;
}

std::optional<std::vector<Word>> SizeRules::draw(ArrayRef<SizeRange> ranges,
                                                 Random &random) const {
  std::vector<Word> sizes(ranges.size());
  for (int start = 0; start < kStarts; ++start) {
    for (auto [slot, size] : llvm::enumerate(sizes))
      size = drawOne(slot, ranges[slot], random);
    for (int i = 0; i < kMends; ++i) {
      SmallVector<const Formula *> broken;
      for (const Formula &condition : conditions)
        if (condition.evaluate(sizes.data()) < 0)
          broken.push_back(&condition);
      if (broken.empty())
        return sizes;
      mend(*broken[random.upTo(broken.size() - 1)], ranges, sizes, random);
    }
  }
  return std::nullopt;
}

} // namespace dspk::compiler
