// The checks that the calls of recursive filters share.

#ifndef DSPK_LIB_SIGNAL_FILTER_ARGUMENTS_H
#define DSPK_LIB_SIGNAL_FILTER_ARGUMENTS_H

#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal::detail {

inline Array allocateOutput(Stream &stream, const Channels &x,
                            bool needsComplex) {
  ElementType type = resultType(x.matrix());
  return x.allocate(
      stream,
      {needsComplex ? dspk::detail::complexType(type) : type, x.samples()});
}

/// Checks that `y` suits the signal, and returns it as [T, C].
inline View outputOf(std::string_view call, const Channels &x, const View &y,
                     bool needsComplex) {
  checkTypes(call, x.matrix(), y.type(), Numbers::RealOrComplex);
  if (needsComplex && !isComplex(y.type()))
    dspk::detail::reject(
        "{}: the output is {}, but must be complex as the coefficients are",
        call, toString(y.type()));
  return x.matrixOf("y", y, {y.type(), x.samples()});
}

inline bool isComplexState(const std::optional<View> &state) {
  return state && isComplex(state->type());
}

/// The options' initial and final state, as [length, C] or a `stack` of those.
/// They have any precision, and are complex if the `output` is.
template <typename Options>
auto statesOf(const Channels &x, ElementType output, const Options &options,
              int64_t length, std::optional<int64_t> stack = {}) {
  auto check = [&](std::string_view name,
                   const std::optional<View> &state) -> std::optional<View> {
    if (!state)
      return std::nullopt;
    ElementType type = isComplex(output)
                           ? dspk::detail::complexType(state->type())
                           : dspk::detail::realType(state->type());
    return x.matrixOf(name, *state, {type, length, stack});
  };
  return std::pair(check("initialState", options.initialState),
                   check("finalState", options.finalState));
}

inline void checkPadding(std::string_view call, const Channels &x,
                         int64_t padding) {
  if (padding < 0 || padding >= x.samples())
    dspk::detail::reject(
        "{}: the padding is {} samples, but must be at least 0 and "
        "less than the signal's {}",
        call, padding, x.samples());
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_FILTER_ARGUMENTS_H
