#include "lib/fft/CosineRows.h"

#include "cosine.dspk.h"
#include "dspk/Fft.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"

#include <cmath>
#include <numbers>

namespace dspk::fft::detail {

using dspk::detail::Tables;
using std::numbers::pi, std::numbers::sqrt2;

static void unzip(Stream &stream, const View &x, const View &y, double even,
                  double odd, double alternate) {
  int64_t length = y.shape()[1], middle = length - length / 2;
  kernels::unzipRows(stream, x, y.slice(1, 0, middle),
                     y.slice(1, middle, length), even, odd, alternate);
}

CosineRows::CosineRows(Stream &stream, ElementType real, const CosineForm &form)
    : CosineForm(form), stream(stream),
      tables(dspk::detail::findTables(
          stream.device(), key("cosine turns", real),
          [&](Stream &on) { return makeTurns(on, real); })),
      turns(tables->arrays[0]) {}

Tables CosineRows::makeTurns(Stream &on, ElementType real) const {
  Tables made;
  auto tabulate = [&](int64_t bins, double phase, double step, double gain,
                      double endWeight = 1) {
    made.arrays.emplace_back(on, dspk::detail::complexType(real), Dims{bins});
    kernels::cosineTurns(on, made.arrays[0], type == 1 ? bins - 1 : 0, phase,
                         step, gain, orthogonalize ? gain * endWeight : gain);
  };
  // The angle by which half a sample turns the first bin.
  double step = pi / static_cast<double>(2 * length);
  int64_t half = length / 2;
  if (type == 1)
    tabulate(period() / 2 + 1, 0, 0, scale, sqrt2);
  else if (type == 2)
    tabulate(half + 1, 0, -step, 2 * scale, 1 / sqrt2);
  else if (type == 3)
    tabulate(half + 1, 0, step, scale, sqrt2);
  else if (length % 2 != 0)
    tabulate(half + 1, -pi / 4, -step, 2 * scale);
  else // These apply twice, and then also undo the quarter turn of a swap.
    tabulate(half, ((sine ? 0 : pi) - step) / 4, -2 * step,
             std::sqrt(2 * scale));
  return made;
}

Array CosineRows::pairUp(const View &x, int64_t first, int64_t last,
                         int64_t stride, bool swap) const {
  Array bins(stream, turns.type(), {x.shape()[0], turns.shape()[0]});
  kernels::coefficientsToBins(stream, x, turns, bins, first, last, stride,
                              swap);
  return bins;
}

Array CosineRows::unzippedBins(const View &x, double odd,
                               double alternate) const {
  Array samples(stream, x.type(), x.shape());
  unzip(stream, x, samples, 1, odd, alternate);
  return rfft(stream, samples, {.axis = 1});
}

Array CosineRows::samplesOf(const View &bins, int64_t count) const {
  return irfft(stream, bins,
               {.axis = 1, .length = count, .norm = Norm::Forward});
}

// The rows are the real or the imaginary bins of a signal of one period.
void CosineRows::runFirst(const View &x, const View &y) const {
  Array signal = samplesOf(pairUp(x, -sine, -1, 1, sine), period());
  View samples = signal.view().slice(1, sine, sine + length);
  dspk::detail::arrange(stream, samples, y);
  if (sine || !orthogonalize)
    return;
  // Unzipping a single sample only weighs it.
  for (int64_t end : {int64_t{0}, length - 1})
    unzip(stream, samples.slice(1, end, end + 1), y.slice(1, end, end + 1),
          1 / sqrt2, 1, 1);
}

void CosineRows::run(const View &x, const View &y) const {
  double sign = sine ? -1 : 1;
  auto store = [&](const View &bins, int64_t first, int64_t last,
                   int64_t stride) {
    kernels::binsToCoefficients(stream, bins, turns, y, first, last, stride,
                                sine);
  };
  if (type == 1) {
    runFirst(x, y);
  } else if (type == 2) {
    // Makhoul's method.
    store(unzippedBins(x, sign, 1), -sine, length - sine, 1);
  } else if (type == 3) {
    Array bins = pairUp(x, -sine, length - sine, 1, sine);
    kernels::zipRows(stream, samplesOf(bins, length), y, sign);
  } else if (length % 2 != 0) {
    // Coefficients lie half a bin off. Alternating signs shift the spectrum by
    // half the length, which undoes that and puts its first bin in the middle.
    store(unzippedBins(x, -sign, -1), length / 2, length / 2, 1);
  } else {
    Array points = pairUp(x, 0, length - 1, 2, !sine);
    store(fft(stream, points, {.axis = 1}), 0, length - 1, 2);
  }
}

} // namespace dspk::fft::detail
