// Convolution with taps that may differ from channel to channel.

#include "dspk/Fir.h"

#include "lib/fft/OverlapSave.h"
#include "lib/fft/Rows.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Precision.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using namespace fft::detail;
using detail::Channels;
using dspk::detail::reject;

/// As [1 or C, K].
View rowsOfTaps(const Channels &x, const View &taps, size_t axis) {
  Channels filters("convolve", "taps", taps, taps.rank() == 1 ? 0 : axis);
  if (filters.samples() == 0 ||
      (filters.count() != 1 && filters.count() != x.count()))
    reject("convolve: 'taps' has shape {}, but must have at least one tap, for "
           "all channels or for each of the {}",
           toString(taps.shape()), x.count());
  if (isInteger(taps.type()))
    reject("convolve: 'taps' is {}, but must be f32, f64, c64 or c128",
           toString(taps.type()));
  return filters.matrix().transpose();
}

Channels::Result convolveResult(const Channels &x, const View &tapRows,
                                Mode mode) {
  ElementType type = isComplex(x.matrix().type()) ? complexType(tapRows.type())
                                                  : tapRows.type();
  checkInput("convolve", x.matrix(), Domain::Either, type);
  return {type, firLength(x.samples(), tapRows.shape()[1], mode)};
}

/// The outputs of the full convolution that precede those of `mode`.
int64_t countSkipped(int64_t samples, int64_t taps, Mode mode) {
  if (mode == Mode::Valid)
    return std::min(samples, taps) - 1;
  return mode == Mode::Same ? (taps - 1) / 2 : 0;
}

} // namespace

void convolve(Stream &stream, const View &x, const View &taps, const View &y,
              const ConvolveOptions &options) {
  Channels input("convolve", "x", x, options.axis);
  View rows = rowsOfTaps(input, taps, options.axis);
  View output =
      input.matrixOf("y", y, convolveResult(input, rows, options.mode));
  checkApart("convolve", x, y);
  checkApart("convolve", taps, y);
  if (y.empty())
    return;
  if (rows.shape()[0] == 1)
    return fir(stream, input.matrix(), rows.select(0, 0), output,
               {.mode = options.mode, .method = FirMethod::Auto});

  auto run = [&](const View &from, const View &to) {
    detail::WithPrecision placed(stream, rows.transpose(), to.type());
    int64_t count = rows.shape()[1];
    Problem problem = {
        "convolve",
        {{from, Access::In, 0}, {placed.view()}, {to, Access::Out, 0}}};
    detail::runPromisingPlan(
        stream, problem,
        overlapSavePlans(
            stream.device(), problem,
            count - 1 - countSkipped(input.samples(), count, options.mode)));
  };
  if (realType(y.type()) == ElementType::F32 &&
      detail::convolutionCancels(stream, input.matrix(), rows, options.mode,
                                 /*isDirect=*/false))
    detail::computeInDouble(stream, input.matrix(), output, run);
  else
    run(input.matrix(), output);
}

Array convolve(Stream &stream, const View &x, const View &taps,
               const ConvolveOptions &options) {
  Channels input("convolve", "x", x, options.axis);
  View rows = rowsOfTaps(input, taps, options.axis);
  Array y = input.allocate(stream, convolveResult(input, rows, options.mode));
  convolve(stream, x, taps, y, options);
  return y;
}

} // namespace dspk::signal
