// An index expression over numbered slots, quick to evaluate.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_FORMULA_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_FORMULA_H

#include "tools/dspk-compile/check/Scalars.h"

namespace dspk::compiler {

class Formula {
public:
  Formula(const IndexExpr &expr, function_ref<unsigned(Value)> getSlot);
  /// Of a kernel's sizes, whose slots are their places among its arguments.
  explicit Formula(const IndexExpr &expr);

  /// It wraps at 64 bits, as on a CPU.
  int64_t evaluate(const Word *slots) const {
    uint64_t sum = constant;
    for (const Term &term : terms)
      sum += term.factor * slots[term.slot];
    return static_cast<int64_t>(compounds.empty() ? sum
                                                  : sum + addCompounds(slots));
  }

  /// Appends the slots that it reads.
  void getSlots(SmallVectorImpl<unsigned> &slots) const;

private:
  struct Term {
    uint64_t factor;
    unsigned slot;
  };
  struct Compound {
    uint64_t factor;
    Atom::Kind kind;
    std::vector<Formula> operands;
  };

  uint64_t addCompounds(const Word *slots) const;

  int64_t constant;
  std::vector<Term> terms;
  std::vector<Compound> compounds;
};

inline bool allHold(ArrayRef<Formula> conditions, const Word *slots) {
  for (const Formula &condition : conditions)
    if (condition.evaluate(slots) < 0)
      return false;
  return true;
}

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_FORMULA_H
