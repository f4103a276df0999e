// The integer formulas of a pack: shapes, conditions, grids and estimates.

#ifndef DSPK_RUNTIME_KERNEL_EXPRESSION_H
#define DSPK_RUNTIME_KERNEL_EXPRESSION_H

#include "runtime/pack/Pack_generated.h"

#include <optional>
#include <string>
#include <vector>

namespace dspk::detail {

/// The values of a kernel's sizes, as far as they are known.
using Sizes = std::vector<std::optional<int64_t>>;

/// Whether the tokens make one formula over `sizeCount` sizes. The functions
/// below require it.
bool isWellFormed(const schema::Expr &expr, size_t sizeCount);

/// Nothing if a size is unknown or a step overflows.
std::optional<int64_t> evaluate(const schema::Expr &expr, const Sizes &sizes);

/// The first size in the formula that is not known.
std::optional<size_t> firstUnknown(const schema::Expr &expr,
                                   const Sizes &sizes);

/// If the formula is linear in its only unknown size, sets that size so that
/// the formula gives `target`, rounding if it must, and returns true.
bool solve(const schema::Expr &expr, int64_t target, Sizes &sizes);

/// In infix form, with the kernel's names.
std::string print(const schema::Expr &expr, const schema::Kernel &kernel);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_EXPRESSION_H
