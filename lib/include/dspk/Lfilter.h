// Filters that are given as a numerator `b` and a denominator `a`.
//
// Signals are as in Iir.h. The coefficients are vectors of real or complex
// floats, which are best on the host: on a GPU, the call waits to read them. If
// one is complex, so is the output. Poles may lie anywhere.

#ifndef DSPK_LFILTER_H
#define DSPK_LFILTER_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::signal {

struct LfilterOptions {
  size_t axis = 0;
  /// SciPy's `zi`: an array like `y` with the filter's order in place of the
  /// samples. That is one less than the length of the longer of `b` and `a`. It
  /// may have either precision, and is complex if `y` is.
  std::optional<View> initialState;
  /// Receives SciPy's `zf`, of that shape. It may be `initialState`. Give it
  /// double precision, since the next piece magnifies its rounding.
  std::optional<View> finalState;
};

/// The causal filter, as scipy.signal.lfilter.
void lfilter(Stream &stream, const View &x, const View &b, const View &a,
             const View &y, const LfilterOptions &options = {});
[[nodiscard]] Array lfilter(Stream &stream, const View &x, const View &b,
                            const View &a, const LfilterOptions &options = {});

/// The state after an input of 1 for ever, as F64 or C128.
[[nodiscard]] Array lfilterZi(Stream &stream, const View &b, const View &a);

/// How a zero-phase filter treats the ends of a signal.
enum class FiltfiltMethod {
  /// It extends them, and starts each pass from steady state.
  Pad,
  /// It starts from the states with which the order of the passes matters
  /// least.
  Gustafsson,
};

struct FiltfiltOptions {
  size_t axis = 0;
  FiltfiltMethod method = FiltfiltMethod::Pad;
  /// These two are for Pad. The samples added at each end must be fewer than
  /// the signal's. By default they are three times the longer of `b` and `a`.
  Extension extension = Extension::Odd;
  std::optional<int64_t> padding;
  /// For Gustafsson, SciPy's `irlen`: the samples of the impulse response that
  /// count. By default, all do.
  std::optional<int64_t> responseLength;
};

/// Filters forward and then backward, which leaves no phase shift:
/// scipy.signal.filtfilt.
void filtfilt(Stream &stream, const View &x, const View &b, const View &a,
              const View &y, const FiltfiltOptions &options = {});
[[nodiscard]] Array filtfilt(Stream &stream, const View &x, const View &b,
                             const View &a,
                             const FiltfiltOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_LFILTER_H
