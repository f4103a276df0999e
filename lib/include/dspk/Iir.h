// Cascades of second-order sections over many channels.
//
// Signals are as in Signal.h. `y` is real or complex, and `x` of that type too,
// or real, or I16 or U16. A returned array has the type of `x`, or F32 for
// integers. A section whose poles
// lie outside the unit circle is refused.

#ifndef DSPK_IIR_H
#define DSPK_IIR_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/FilterDesign.h"
#include "dspk/Stream.h"

#include <complex>
#include <memory>
#include <optional>

namespace dspk::signal {

/// A filter with these gives complex outputs. They run one at a time, in double
/// precision.
struct ComplexSection {
  std::array<std::complex<double>, 3> b;
  std::array<std::complex<double>, 3> a;
};

/// What a filter has seen before its first sample.
enum class Start {
  /// Zeros.
  Rest,
  /// Each channel's first sample, for ever.
  Steady,
};

struct SosfiltOptions {
  size_t axis = 0;
  Start start = Start::Rest;
  /// SciPy's `zi`, in place of `start`: for each section, an array like `y`
  /// with 2 in place of the samples. It may have double precision whatever `y`
  /// has.
  std::optional<View> initialState;
  /// Receives SciPy's `zf`, of that shape. It may be `initialState`. Make it
  /// F64: F32 loses an offset's digits, and is refused for a filter that needs
  /// more.
  std::optional<View> finalState;
};

/// The causal filter, as scipy.signal.sosfilt.
void sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
             const View &y, const SosfiltOptions &options = {});
[[nodiscard]] Array sosfilt(Stream &stream, const View &x,
                            std::span<const Section> sections,
                            const SosfiltOptions &options = {});
void sosfilt(Stream &stream, const View &x,
             std::span<const ComplexSection> sections, const View &y,
             const SosfiltOptions &options = {});
[[nodiscard]] Array sosfilt(Stream &stream, const View &x,
                            std::span<const ComplexSection> sections,
                            const SosfiltOptions &options = {});

struct SosfiltfiltOptions {
  size_t axis = 0;
  Extension extension = Extension::Odd;
  /// The samples added at each end, which must be fewer than the signal's.
  /// The default is sosfiltfiltPadding().
  std::optional<int64_t> padding;
};

/// Filters forward and then backward, each from steady state, which leaves no
/// phase shift: scipy.signal.sosfiltfilt.
void sosfiltfilt(Stream &stream, const View &x,
                 std::span<const Section> sections, const View &y,
                 const SosfiltfiltOptions &options = {});
[[nodiscard]] Array sosfiltfilt(Stream &stream, const View &x,
                                std::span<const Section> sections,
                                const SosfiltfiltOptions &options = {});
void sosfiltfilt(Stream &stream, const View &x,
                 std::span<const ComplexSection> sections, const View &y,
                 const SosfiltfiltOptions &options = {});
[[nodiscard]] Array sosfiltfilt(Stream &stream, const View &x,
                                std::span<const ComplexSection> sections,
                                const SosfiltfiltOptions &options = {});

/// SciPy's default padding: three times the filter's order plus one.
int64_t sosfiltfiltPadding(std::span<const Section> sections);

/// Each section's state, in SciPy's form, after an input of 1 for ever.
std::vector<std::array<double, 2>> sosfiltZi(std::span<const Section> sections);
std::vector<std::array<std::complex<double>, 2>>
sosfiltZi(std::span<const ComplexSection> sections);

/// The samples after which the impulse response has only `tolerance` of its
/// absolute sum left: the margin that filtering a part of a signal needs.
int64_t settlingLength(std::span<const Section> sections, double tolerance);

/// A causal filter over a signal that arrives in pieces. It keeps its state on
/// the device, and its sections uploaded, so a piece costs less than with `zi`.
class IirFilter {
public:
  /// `type` is that of the outputs. Work is queued on `stream`. A filter that
  /// removes a drift keeps its state in F64, unless the caller rules one out.
  IirFilter(Stream stream, std::span<const Section> sections, ElementType type,
            Start start = Start::Rest, bool mayDrift = true);
  IirFilter(Stream stream, std::span<const ComplexSection> sections,
            ElementType type, Start start = Start::Rest);
  IirFilter(IirFilter &&other) noexcept;
  IirFilter &operator=(IirFilter &&other) noexcept;
  ~IirFilter();

  /// Filters the next piece, which has as many channels as the earlier ones.
  /// To run backward in time, reverse both views along `axis`.
  void apply(const View &x, const View &y, size_t axis = 0);
  /// Makes the next piece the first of a new signal.
  void reset();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace dspk::signal

#endif // DSPK_IIR_H
