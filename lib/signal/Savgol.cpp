// The fit is a projection onto Gram's polynomials, which are orthonormal over
// the window. So no ill-conditioned system is solved, however long that is.

#include "dspk/Smoothing.h"

#include "dspk/Fir.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"
#include "trends.dspk.h"

#include <algorithm>
#include <cmath>

namespace dspk::signal {
namespace {

using detail::arrange;
using dspk::detail::reinterpret;
using dspk::detail::reject;
using dspk::detail::upload;

/// A row for each degree.
using Table = std::vector<double>;

void checkFit(const Savgol &fit) {
  if (fit.order < 0 || fit.derivative < 0)
    reject("the order is {} and the derivative {}, but neither may be negative",
           fit.order, fit.derivative);
  if (fit.order >= fit.window)
    reject("polyorder must be less than window_length, but they are {} and {}",
           fit.order, fit.window);
  if (fit.derivative > 0 && fit.spacing == 0)
    reject("a derivative needs samples that are not 0 apart");
}

/// Gram's polynomials, or the derivative that `fit` names, at `count` places
/// from `first` on. Their recurrence is differentiated once at a time.
Table tabulate(const Savgol &fit, double first, int64_t count) {
  auto window = static_cast<double>(fit.window);
  auto coupling = [&](int64_t degree) {
    auto square = static_cast<double>(degree * degree);
    return std::sqrt(square * (window * window - square) / (16 * square - 4));
  };
  Table table((fit.order + 1) * count);
  if (fit.derivative > fit.order)
    return table;
  for (int64_t derivative = 0; derivative <= fit.derivative; ++derivative) {
    Table lower = table;
    double gain =
        derivative == 0 ? 0 : static_cast<double>(derivative) / fit.spacing;
    std::fill_n(table.begin(), count,
                derivative == 0 ? 1 / std::sqrt(window) : 0);
    for (int64_t degree = 0; degree < fit.order; ++degree) {
      double back = degree == 0 ? 0 : coupling(degree);
      double scale = 1 / coupling(degree + 1);
      for (int64_t i = 0, at = degree * count; i < count; ++i, ++at) {
        double time = first + static_cast<double>(i) - (window - 1) / 2;
        table[at + count] = (time * table[at] + gain * lower[at] -
                             back * table[degree == 0 ? at : at - count]) *
                            scale;
      }
    }
  }
  return table;
}

Table tabulateBasis(const Savgol &fit) {
  return tabulate({fit.window, fit.order}, 0, fit.window);
}

/// The first and the last `length` rows of a matrix, as [2, length, C].
View endsOf(const View &matrix, int64_t length) {
  const Dims &steps = matrix.strides();
  return reinterpret(
      matrix, matrix.type(), {2, length, matrix.shape()[1]},
      {(matrix.shape()[0] - length) * steps[0], steps[0], steps[1]});
}

void interpolateEnds(Stream &stream, const View &x, const Savgol &fit,
                     const View &y) {
  int64_t half = fit.window / 2, terms = fit.order + 1;
  if (half == 0)
    return;
  Table values = tabulate(fit, 0, half);
  Table last = tabulate(fit, static_cast<double>(fit.window - half), half);
  values.insert(values.end(), last.begin(), last.end());
  Array weights(stream, ElementType::F64, {2, terms, x.shape()[1]});
  kernels::fitEnds(stream,
                   upload(stream, tabulateBasis(fit), {terms, fit.window}),
                   endsOf(x, fit.window), weights);
  kernels::evaluateEnds(stream, upload(stream, values, {2, terms, half}),
                        weights, endsOf(y, half));
}

/// `x` with the margins that a window needs, as `type`.
Array pad(Stream &stream, const View &x, int64_t window, ElementType type,
          Extension extension, double constant) {
  int64_t before = (window - 1) / 2, samples = x.shape()[0];
  Dims shape = {samples + window - 1, x.shape()[1]};
  Array padded(stream, type, shape,
               detail::isColumnMajor(x) ? columnMajorStrides(shape) : Dims());
  View inner = padded.view().slice(0, before, before + samples);
  arrange(stream, x, inner);
  for (auto [first, length] :
       {std::pair(-before, before), {samples, window / 2}}) {
    View margin =
        padded.view().slice(0, before + first, before + first + length);
    Array source =
        extension == Extension::Zero
            ? upload(stream, std::vector{constant})
            : detail::extend(stream, inner, extension, {first, length});
    View rows = source.view().select(0, 0);
    arrange(stream,
            rows.rank() == 0
                ? rows.insertAxis(0, length).insertAxis(1, shape[1])
                : rows,
            margin);
  }
  return padded;
}

} // namespace

std::vector<double> savgolTaps(const Savgol &fit,
                               std::optional<double> position) {
  checkFit(fit);
  auto window = static_cast<double>(fit.window);
  double place = position.value_or((window - 1) / 2);
  if (!(place >= 0 && place < window))
    reject("pos must be nonnegative and less than window_length, but they are "
           "{} and {}",
           place, fit.window);
  Table basis = tabulateBasis(fit), wanted = tabulate(fit, place, 1);
  std::vector<double> taps(fit.window);
  for (int64_t degree = 0; degree <= fit.order; ++degree)
    for (int64_t t = 0; t < fit.window; ++t)
      taps[fit.window - 1 - t] +=
          wanted[degree] * basis[degree * fit.window + t];
  return taps;
}

void savgolFilter(Stream &stream, const View &x, const Savgol &fit,
                  const View &y, const SavgolOptions &options) {
  detail::Channels input("savgolFilter", "x", x, options.axis);
  detail::checkTypes("savgolFilter", x, y.type(),
                     detail::Numbers::RealOrComplex);
  int64_t samples = input.samples();
  View output = input.matrixOf("y", y, {y.type(), samples});
  checkFit(fit);
  if (!options.extension && fit.window > samples)
    reject("savgolFilter: to interpolate the ends, window_length must be less "
           "than or equal to the size of x, but they are {} and {}",
           fit.window, samples);
  if (output.empty())
    return;
  dspk::detail::checkApart("savgolFilter", x, y);
  std::vector<double> taps = savgolTaps(fit);
  auto convolve = [&](const View &from, const View &to) {
    fir(stream, from, View::of(taps), to, {.mode = Mode::Valid});
  };
  if (options.extension)
    return detail::onRealChannels(stream,
                                  pad(stream, input.matrix(), fit.window,
                                      y.type(), *options.extension,
                                      options.constant),
                                  output, convolve);
  detail::onRealChannels(
      stream, detail::RealSamples(stream, input.matrix(), y.type()).view(),
      output, [&](const View &from, const View &to) {
        convolve(from,
                 to.slice(0, (fit.window - 1) / 2, samples - fit.window / 2));
        interpolateEnds(stream, from, fit, to);
      });
}

Array savgolFilter(Stream &stream, const View &x, const Savgol &fit,
                   const SavgolOptions &options) {
  detail::Channels input("savgolFilter", "x", x, options.axis);
  Array y = input.allocate(stream, {detail::resultType(x), input.samples()});
  savgolFilter(stream, x, fit, y, options);
  return y;
}

} // namespace dspk::signal
