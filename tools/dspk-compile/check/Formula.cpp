#include "tools/dspk-compile/check/Formula.h"

namespace dspk::compiler {

Formula::Formula(const IndexExpr &expr, function_ref<unsigned(Value)> getSlot)
    : constant(expr.getOffset()) {
  for (const auto &[atom, factor] : expr.getTerms())
    if (atom.isCompound())
      compounds.push_back(
          {static_cast<uint64_t>(factor),
           atom.getKind(),
           {Formula(atom.getLhs(), getSlot), Formula(atom.getRhs(), getSlot)}});
    else if (atom.getValue())
      terms.push_back(
          {static_cast<uint64_t>(factor), getSlot(atom.getValue())});
}

Formula::Formula(const IndexExpr &expr)
    : Formula(expr, [](Value size) {
        return cast<BlockArgument>(size).getArgNumber();
      }) {}

static uint64_t apply(Atom::Kind kind, int64_t lhs, int64_t rhs) {
  switch (kind) {
  case Atom::Mul:
    return static_cast<uint64_t>(lhs) * rhs;
  case Atom::FloorDiv:
    return rhs > 0 ? llvm::divideFloorSigned(lhs, rhs) : 0;
  case Atom::Mod:
    return rhs > 0 ? llvm::mod(lhs, rhs) : 0;
  case Atom::Min:
    return std::min(lhs, rhs);
  default:
    return std::max(lhs, rhs);
  }
}

uint64_t Formula::addCompounds(const Word *slots) const {
  uint64_t sum = 0;
  for (const auto &[factor, kind, operands] : compounds)
    sum += factor * apply(kind, operands[0].evaluate(slots),
                          operands[1].evaluate(slots));
  return sum;
}

void Formula::getSlots(SmallVectorImpl<unsigned> &slots) const {
  for (const Term &term : terms)
    slots.push_back(term.slot);
  for (const Compound &compound : compounds)
    for (const Formula &operand : compound.operands)
      operand.getSlots(slots);
}

} // namespace dspk::compiler
