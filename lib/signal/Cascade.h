// A filter's sections on a device, and the launches that run them.

#ifndef DSPK_LIB_SIGNAL_CASCADE_H
#define DSPK_LIB_SIGNAL_CASCADE_H

#include "dspk/Iir.h"
#include "lib/signal/Recursion.h"
#include "lib/signal/Sections.h"

#include <memory>

namespace dspk::signal::detail {

/// Signals are [T, C], and states [sections, 2, C] in the form of iir.mlir.
///
/// It computes in the signals' type where that keeps their precision, and else
/// in F64. To spare an offset's digits, a signal may be filtered about its
/// levels, a value for each channel; its states are then about those too.
class Cascade {
public:
  struct Use {
    /// Of the signals.
    ElementType type;
    /// That of SciPy's states, if any are to be taken or given.
    std::optional<ElementType> exchanged;
    /// Whether the input may drift.
    bool drifts = false;

    bool operator==(const Use &) const = default;
  };

  /// Errors name the library's `call`, a literal.
  Cascade(std::string_view call, Stream stream,
          std::span<const Section> sections, const Use &use);
  /// One that the thread may have used before.
  static std::shared_ptr<Cascade> of(std::string_view call, Stream &stream,
                                     std::span<const Section> sections,
                                     const Use &use);

  ElementType stateType() const { return table.view().type(); }
  /// That of the signals which run() takes without a copy.
  ElementType signalType() const { return signals; }
  /// Whether it would compute otherwise if the input drifted.
  bool mindsDrift() const { return mayWiden; }

  /// Throws if steadyState() would.
  void requireSteadyState() const;
  /// What a constant is multiplied by. It needs a steady state.
  double levelGain() const;
  /// Whether the first section, and so every state after it, sees no level.
  bool blocksLevel() const;

  struct Beginning {
    Array levels;
    /// About the levels, at the first sample.
    Array state;
  };
  /// `padding` is the length of any reflection that will precede `x`.
  Beginning begin(const View &x, Start start, int64_t padding = 0);
  static View noLevels() { return {}; }

  /// The state after no input, or after the vector `samples` for ever.
  Array restingState(int64_t channels);
  Array steadyState(const View &samples);
  /// A complex state of SciPy's has the channels of asRealChannels here.
  Array fromSciPy(const View &zi);
  void toSciPy(const View &state, const View &zf);

  /// Filters `x` into `y`, and replaces `state` by the one that follows. Both
  /// may be reversed views.
  void run(const View &x, const View &y, Array &state, const Shift &shift = {});

private:
  Array allocateState(int64_t channels);
  Array mapState(const View &from, int64_t column);
  void runPasses(const View &x, const View &y, Array &state,
                 const Shift &shift);

  std::string_view call;
  Stream stream;
  /// It is F64 if F32 cannot hold the signal between two passes.
  ElementType signals;
  bool mayWiden = false;
  /// The caller's sections, and after them any that fill the last pass.
  std::vector<DeltaSection> sections;
  int64_t given;
  /// A row for each section.
  Array table;
  /// The levels of a signal that has none.
  Array zeros;
  /// Each has some sections that one kernel runs together.
  std::vector<std::unique_ptr<Recursion>> passes;
};

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_CASCADE_H
