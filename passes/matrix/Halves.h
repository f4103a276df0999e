// A float32 as two 16-bit floats, whose products a matrix unit sums exactly
// enough.
//
// The values of a slab are scaled by a power of two that puts the largest just
// under 2^15. Each is then the sum of its rounding to 11 bits, the high half,
// and the rounding of what is left, the low half. That is within an ulp of the
// value. The low half is stored 2^11 times too large, so that it does not
// underflow sooner than the high one. Of the four products of two such sums,
// that of the low halves is left out.

#ifndef DSPK_PASSES_MATRIX_HALVES_H
#define DSPK_PASSES_MATRIX_HALVES_H

#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// What a product with one low half is to be multiplied by.
inline constexpr double kLowWeight = 0x1p-11;

/// Shorter sums round so little that they would be less accurate in halves.
inline constexpr int64_t kFewestTerms = 48;

/// One thread's view of the values that its subgroup stages.
struct SlabSample {
  Values all;
  /// A few of them, from the same place in each part, and whether that place
  /// holds a term at all.
  Values few;
  Value fewAreTerms;
  /// Whether values far below the largest may lose digits, as the taps at a
  /// filter's zero crossings may.
  bool mayRoundTiny = false;
};

struct SlabScale {
  /// What the values are multiplied by.
  Value scale;
  /// The bits of its inverse, or -1 if the halves cannot hold the values as
  /// well as a chain of fused multiply-adds needs them.
  Value verdict;
};

/// All the subgroup's threads must get here.
SlabScale chooseScale(OpBuilder &builder, Location loc, const Team &subgroup,
                      const SlabSample &sample, const Recipe &recipe);

/// The verdict on a slab of `f64`, which needs no scale. Beside the zeros
/// outside a band, a value that is not finite would spoil sums of which it is
/// no term.
Value judgeFinite(OpBuilder &builder, Location loc, const Team &subgroup,
                  ValueRange values, const Recipe &recipe);

/// The words with the high halves of an even number of values, and those with
/// the low halves.
std::array<Values, 2> splitInHalves(OpBuilder &builder, Location loc,
                                    ValueRange values, Value scale);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATRIX_HALVES_H
