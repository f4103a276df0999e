// What a run in a trial wrote, and how two such runs compare.

#ifndef DSPK_RUNTIME_VERIFY_RESULTS_H
#define DSPK_RUNTIME_VERIFY_RESULTS_H

#include "dspk/Verify.h"

namespace dspk::detail {

/// What an output holds before a run.
inline constexpr verify::Poison kPoison = verify::Poison::Huge;

/// An operand's buffer on the host. The gaps between its rows are compared too,
/// which catches a write into one. It is empty for an operand that is only
/// read.
using Result = verify::Image;

/// By operand.
using Results = std::vector<Result>;

/// How results depart from those expected.
struct Flaw {
  enum Kind {
    /// Other elements are written.
    Coverage,
    /// Other elements are NaN or infinite.
    Finiteness,
    Values,
  };

  Kind kind = Values;
  /// As in "is partly unwritten".
  std::string description;
  /// How large the terms of a sum must be for its rounding to explain this.
  double termsThatExplain = INFINITY;
  size_t operand = 0;
};

/// Nothing if they differ only by rounding.
std::optional<Flaw> compare(const Results &expected, const Results &actual);

/// Whether some element is still poison. An integer may be so honestly.
bool isPartlyUnwritten(const Result &result);
bool holdsNonFinite(const Results &results);
/// Whether it holds two different finite numbers, or is one that is not zero.
bool isVaried(const Result &result);
/// The largest magnitude among those that are finite and written.
double peakOf(const Result &result);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_VERIFY_RESULTS_H
