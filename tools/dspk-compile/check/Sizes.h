// Finds sizes for which some conditions hold.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_SIZES_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_SIZES_H

#include "tools/dspk-compile/check/Formula.h"
#include "tools/dspk-compile/check/Random.h"

namespace dspk::compiler {

/// Where a size starts out.
struct SizeRange {
  int64_t low = 0, high = 0;
};

/// What a launch must satisfy. Slots are the places of the kernel's arguments.
class SizeRules {
public:
  /// Those of the kernel's shapes and of its `dspk.require`.
  explicit SizeRules(KernelOp kernel);

  /// `condition` may be of the sizes of any copy of the kernel.
  void add(const IndexExpr &condition);
  void addEquality(const IndexExpr &expr, int64_t value);
  bool holds(ArrayRef<Word> sizes) const {
    return allHold(conditions, sizes.data());
  }
  bool isFixed(unsigned slot) const {
    return bounds[slot].low == bounds[slot].high;
  }

  /// Draws sizes from `ranges`, mostly odd, and then moves them as the rules
  /// demand. Nothing if that search fails.
  std::optional<std::vector<Word>> draw(ArrayRef<SizeRange> ranges,
                                        Random &random) const;

private:
  Word drawOne(unsigned slot, SizeRange range, Random &random) const;
  size_t countBroken(ArrayRef<Word> sizes) const;
  void mend(const Formula &broken, ArrayRef<SizeRange> ranges,
            std::vector<Word> &sizes, Random &random) const;

  std::vector<Formula> conditions;
  /// What the conditions on one size alone say.
  std::vector<SizeRange> bounds;
};

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_SIZES_H
