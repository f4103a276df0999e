// Causal and zero-phase filtering, as runs of a DirectForm.

#include "dspk/Lfilter.h"

#include "lib/signal/Channels.h"
#include "lib/signal/DirectForm.h"
#include "lib/signal/FilterArguments.h"
#include "lib/signal/Gustafsson.h"
#include "lib/signal/Samples.h"
#include "lib/signal/Taps.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {

using detail::Channels;
using detail::Complexes;
using detail::DirectForm;
using detail::Ratio;
using dspk::detail::reject;

template <typename Number>
static Complexes readAs(const View &vector) {
  Complexes values(vector.shape()[0]);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = vector.data<const Number>()[i * vector.strides()[0]];
  return values;
}

static void checkCoefficients(std::string_view call, std::string_view name,
                              const View &vector) {
  if (vector.rank() != 1 || vector.empty() || isInteger(vector.type()))
    reject("{}: '{}' is {} {}, but must be a vector of one or more floats",
           call, name, toString(vector.type()), toString(vector.shape()));
}

static Complexes read(std::string_view call, std::string_view name,
                      Stream &stream, const View &vector) {
  checkCoefficients(call, name, vector);
  if (!vector.device().isCpu()) {
    Array copy(Device::cpu().defaultStream(), vector.type(), vector.shape());
    stream.copy(vector, copy);
    stream.synchronize();
    return read(call, name, stream, copy);
  }
  switch (vector.type()) {
  case ElementType::F32:
    return readAs<float>(vector);
  case ElementType::F64:
    return readAs<double>(vector);
  case ElementType::C64:
    return readAs<std::complex<float>>(vector);
  default:
    return readAs<std::complex<double>>(vector);
  }
}

static Ratio ratioOf(std::string_view call, Stream &stream, const View &b,
                     const View &a) {
  return Ratio::of(call, read(call, "b", stream, b),
                   read(call, "a", stream, a));
}

static bool anyComplex(const View &b, const View &a) {
  return isComplex(b.type()) || isComplex(a.type());
}

void lfilter(Stream &stream, const View &x, const View &b, const View &a,
             const View &y, const LfilterOptions &options) {
  Channels input("lfilter", "x", x, options.axis);
  View output = detail::outputOf("lfilter", input, y, anyComplex(b, a));
  dspk::detail::checkApart("lfilter", x, y);
  bool hasState = options.initialState || options.finalState;
  // Taps that need no scaling are not read, which on a GPU would mean a wait.
  if (!hasState && read("lfilter", "a", stream, a) == Complexes{1.0}) {
    checkCoefficients("lfilter", "b", b);
    return detail::applyTaps(stream, input.matrix(), b, output, Mode::Causal);
  }
  Ratio ratio = ratioOf("lfilter", stream, b, a);
  if (!hasState && !ratio.isRecursive())
    return detail::applyTaps(stream, input.matrix(), detail::tapsOf(ratio),
                             output, Mode::Causal);

  auto [zi, zf] = detail::statesOf(input, y.type(), options, ratio.order());
  std::shared_ptr filter = DirectForm::of(stream, {std::move(ratio)});
  Array state = filter->startingState(
      stream, output, zi ? std::optional(zi->insertAxis(0)) : std::nullopt);
  filter->run(stream, input.matrix(), output, state);
  if (zf)
    detail::arrange(stream, state, zf->insertAxis(0));
}

Array lfilter(Stream &stream, const View &x, const View &b, const View &a,
              const LfilterOptions &options) {
  Array y = detail::allocateOutput(
      stream, Channels("lfilter", "x", x, options.axis),
      anyComplex(b, a) || detail::isComplexState(options.initialState));
  lfilter(stream, x, b, a, y, options);
  return y;
}

Array lfilterZi(Stream &stream, const View &b, const View &a) {
  Complexes below = read("lfilterZi", "a", stream, a);
  // Unlike in its lfilter, SciPy drops leading zeros here.
  while (below.size() > 1 && below.front() == 0.0)
    below.erase(below.begin());
  Ratio ratio =
      Ratio::of("lfilterZi", read("lfilterZi", "b", stream, b), below);
  return detail::uploadNumbers(
      stream, ratio.steadyState("lfilterZi"),
      anyComplex(b, a) ? ElementType::C128 : ElementType::F64, {ratio.order()});
}

void filtfilt(Stream &stream, const View &x, const View &b, const View &a,
              const View &y, const FiltfiltOptions &options) {
  Channels input("filtfilt", "x", x, options.axis);
  View output = detail::outputOf("filtfilt", input, y, anyComplex(b, a));
  Ratio ratio = ratioOf("filtfilt", stream, b, a);
  if (options.method == FiltfiltMethod::Gustafsson) {
    if (options.responseLength.value_or(1) < 1)
      reject("filtfilt: the impulse response's length is {}, but must be "
             "positive",
             options.responseLength.value_or(1));
    return detail::filterByGustafsson(stream, input.matrix(), ratio, output,
                                      options.responseLength);
  }
  int64_t padding = options.padding.value_or(3 * (ratio.order() + 1));
  detail::checkPadding("filtfilt", input, padding);
  DirectForm::of(stream, {std::move(ratio)})
      ->runBothWays("filtfilt", stream, input.matrix(), output,
                    options.extension, padding);
}

Array filtfilt(Stream &stream, const View &x, const View &b, const View &a,
               const FiltfiltOptions &options) {
  Array y = detail::allocateOutput(
      stream, Channels("filtfilt", "x", x, options.axis), anyComplex(b, a));
  filtfilt(stream, x, b, a, y, options);
  return y;
}

} // namespace dspk::signal
