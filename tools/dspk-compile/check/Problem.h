// One launch of a kernel, with the reference's results.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_PROBLEM_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_PROBLEM_H

#include "tools/dspk-compile/check/Interpreter.h"

namespace dspk::verify {
class Image;
} // namespace dspk::verify

namespace dspk::compiler {

/// What a variant left in one array.
using Output = std::shared_ptr<const verify::Image>;

class Problem {
public:
  /// Runs the reference; nothing if that takes more than `budget` ops. Only the
  /// `out` arrays at the places `unwritten` may be left unfilled.
  static std::optional<Problem> solve(KernelOp kernel, const Program &program,
                                      Launch given, int64_t budget,
                                      ArrayRef<unsigned> unwritten);

  /// The ops that the reference executed.
  int64_t getCost() const { return cost; }
  const Launch &getGiven() const { return given; }
  const Launch &getExpected() const { return expected; }

  /// Throws a Fault unless rounding explains how `outputs` differ from the
  /// reference. False if it explains so much that they prove nothing.
  bool judge(ArrayRef<Output> outputs);

private:
  /// Adds runs with disturbed rounding to `spreads`, until there are `runs`.
  void measureSpreads(unsigned runs);

  KernelOp kernel;
  Program program;
  int64_t cost = 0;
  Launch given, expected;
  /// For each array and word, how far those runs strayed at most.
  std::vector<std::vector<double>> spreads;
  unsigned measuredRuns = 0;
};

/// "%T = 5, %C = 3, %scale = 0.5"
std::string printNumbers(KernelOp kernel, ArrayRef<Word> numbers);

/// "%y[3, 0]", or "the real part of %z[3]".
std::string nameWord(Value array, const Tensor &tensor, size_t word);

/// Zero if both are NaN, and infinite if one is.
double getDistance(NumberType type, Word a, Word b);

/// The largest finite magnitude that has been written.
double getScale(const Tensor &tensor);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_PROBLEM_H
