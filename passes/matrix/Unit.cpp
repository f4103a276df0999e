#include "passes/matrix/Unit.h"

namespace dspk::compiler {

/// More than any thread's registers hold, which would only take long to
/// compile.
static constexpr int64_t kMostRows = 512, kLongestChunk = 256,
                         kLargestBox = 8192;

/// The most columns of one instruction of a group.
static constexpr int64_t kWidestGroup = 256;

IndexExpr unit::locate(OpBuilder &builder, Type element, const IndexExpr &row,
                       const IndexExpr &column,
                       function_ref<Value(const IndexExpr &)> compute) {
  // Threads read floats of 64 bits from two pieces of only four rows at once.
  int64_t line = count(kLineBytes, element),
          period = element.isF64() ? kQuarter / 2 : kQuarter,
          piece = line / period;
  Value from = compute(floorDiv(column, piece)), by = compute(mod(row, period));
  Value swizzled = arith::XOrIOp::create(builder, from.getLoc(), from, by);
  return row * line + mod(Atom(swizzled), period) * piece + mod(column, piece);
}

MatrixBlock::MatrixBlock(const Contraction &contraction,
                         const Schedule &schedule)
    : type(contraction.getType()),
      hasVerdicts(type.isF32() || (type.isF64() && contraction.band)),
      chunk(schedule.get(getName(LoopOp(contraction.loop).getIndex())).chunk) {
  for (auto [position, side] : llvm::enumerate(contraction.sides)) {
    parts[position] = std::ssize(side.parts);
    isPacked[position] = llvm::any_of(side.loads, [&](Operation *load) {
      return llvm::is_contained(schedule.staged,
                                getName(getAccessedArray(load)));
    });
    for (Value axis : side.axes) {
      AxisSchedule plan = schedule.get(getName(axis));
      subgroups[position] =
          std::min(subgroups[position] * plan.lanes, kLargestBox);
      box[position] = std::min(box[position] * plan.tile, kLargestBox);
    }
  }
}

std::string MatrixBlock::findFault() const {
  int64_t shortest = type.isF32() ? 32 : type.isF64() ? 16 : 64;
  if (chunk < shortest || chunk > kLongestChunk || !llvm::isPowerOf2_64(chunk))
    return llvm::formatv("the sum needs a chunk that is a power of two from "
                         "{0} to {1}",
                         shortest, kLongestChunk);
  for (unsigned side : {0, 1}) {
    if (box[side] % unit::kSquare != 0)
      return llvm::formatv(
          "the tiles of each operand's axes must multiply to a multiple of {0}",
          unit::kSquare);
    if (countRows(side) % (unit::kQuarter * countSubgroups()) != 0)
      return llvm::formatv("each of the {0} subgroups must get a multiple of "
                           "{1} of an operand's {2} rows",
                           countSubgroups(), unit::kQuarter, countRows(side));
    if (countRows(side) > kMostRows || box[0] * box[1] > kLargestBox)
      return llvm::formatv("a block has at most {0} rows of an operand, and a "
                           "subgroup at most {1} results",
                           kMostRows, kLargestBox);
  }
  return {};
}

Type MatrixBlock::getElement() const {
  return type.isF64()
             ? type
             : IntegerType::get(type.getContext(), type.isF32() ? 32 : 8);
}

int64_t MatrixBlock::countPlanes(unsigned side) const {
  return llvm::divideCeilSigned(parts[side] * chunk,
                                unit::count(unit::kLineBytes, getElement()));
}

int64_t MatrixBlock::countBytes() const {
  int64_t lines = 0;
  for (unsigned side : {0, 1})
    lines += countPanels(side) * countPlanes(side) * countRows(side);
  return lines * unit::kLineBytes;
}

bool MatrixBlock::turnsResults(int64_t results) const {
  return isa<FloatType>(type) && box[1] % unit::kThreads == 0 &&
         countSubgroups() * results * unit::kQuarter * box[1] <=
             countPanels(0) * countPlanes(0) * countRows(0) *
                 unit::count(unit::kLineBytes, getElement());
}

bool MatrixBlock::suitsGroups() const {
  return type.isF32() && subgroups[0] % unit::kGroup == 0 &&
         box[0] == unit::kSquare && box[1] <= kWidestGroup;
}

} // namespace dspk::compiler
