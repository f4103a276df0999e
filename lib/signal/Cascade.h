// A filter's sections on a device, and the launches that run them.

#ifndef DSPK_LIB_SIGNAL_CASCADE_H
#define DSPK_LIB_SIGNAL_CASCADE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"
#include "lib/signal/Sections.h"

#include <map>
#include <tuple>

namespace dspk::signal::detail {

/// Signals are [T, C], and states [sections, 2, C] in the form of iir.mlir.
class Cascade {
public:
  /// Errors name the library's `call`, a literal.
  Cascade(std::string_view call, Stream stream,
          std::span<const Section> sections, ElementType type);

  /// Throws if steadyState() would.
  void requireSteadyState() const;

  Array restingState(int64_t channels);
  /// The state after the vector `samples` has been the input for ever.
  Array steadyState(const View &samples);
  Array fromSciPy(const View &zi);
  void toSciPy(const View &state, const View &zf);

  /// Filters `x` into `y`, and replaces `state` by the one that follows. Both
  /// may be reversed views.
  void run(const View &x, const View &y, Array &state);

private:
  /// Some sections that one kernel runs together, on a part of the signal.
  struct Pass {
    int64_t first;
    int64_t count;
    View x, y;
    /// [2 * count, C].
    View before, after;
  };

  Array mapState(const View &from, int64_t column);
  void runBest(const Pass &pass);
  void runInBlocks(const Pass &pass, int64_t length);
  void filterBlocks(const Pass &pass, int64_t length, const View &ends);
  Array findEnds(const Pass &pass, int64_t length);
  View coefficientsOf(const Pass &pass) const;
  View transitionsOf(const Pass &pass, int64_t length, int64_t levels);

  std::string_view call;
  Stream stream;
  ElementType type;
  /// The caller's sections, and after them any that fill the last pass.
  std::vector<DeltaSection> sections;
  int64_t given;
  /// A row for each section.
  Array table;
  /// By first section, length of block and levels.
  std::map<std::tuple<int64_t, int64_t, int64_t>, Array> transitions;
};

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_CASCADE_H
