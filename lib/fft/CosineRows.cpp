#include "lib/fft/CosineRows.h"

#include "cosine.dspk.h"
#include "dspk/Fft.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"

#include <numbers>

namespace dspk::fft::detail {

using std::numbers::pi;

double CosineRows::endWeight() const {
  return orthogonalize ? std::numbers::sqrt2 : 1;
}

double CosineRows::step() const { return pi / static_cast<double>(2 * length); }

Array CosineRows::makeBins(const View &x, int64_t count) const {
  return {stream, dspk::detail::complexType(x.type()), {x.shape()[0], count}};
}

Array CosineRows::unzippedBins(const View &x, double odd,
                               double alternate) const {
  Array samples(stream, x.type(), x.shape());
  kernels::unzipRows(stream, x, samples, 1, odd, alternate);
  return rfft(stream, samples, {.axis = 1});
}

Array CosineRows::samplesOf(const View &bins, int64_t count) const {
  return irfft(stream, bins,
               {.axis = 1, .length = count, .norm = Norm::Forward});
}

// The rows are the real or the imaginary bins of a signal of one period.
void CosineRows::runFirst(const View &x, const View &y) const {
  Array bins = makeBins(x, period() / 2 + 1);
  kernels::coefficientsToBins(stream, x, bins, sine, -1, period() / 2, 0, scale,
                              scale * endWeight());
  Array samples = samplesOf(bins, period());
  dspk::detail::arrange(stream, samples.view().slice(1, sine, sine + length),
                        y);
  if (sine || !orthogonalize)
    return;
  // Unzipping a single sample only weighs it.
  for (int64_t end : {int64_t{0}, length - 1})
    kernels::unzipRows(stream, samples.view().slice(1, end, end + 1),
                       y.slice(1, end, end + 1), 1 / endWeight(), 1, 1);
}

// Makhoul's method.
void CosineRows::runSecond(const View &x, const View &y) const {
  kernels::binsToCoefficients(stream, unzippedBins(x, sign(), 1), y, sine,
                              -sine, length - sine, 0, -step(), 2 * scale,
                              2 * scale / endWeight());
}

void CosineRows::runThird(const View &x, const View &y) const {
  Array bins = makeBins(x, length / 2 + 1);
  kernels::coefficientsToBins(stream, x, bins, sine, length - sine, 0, step(),
                              scale, scale * endWeight());
  kernels::zipRows(stream, samplesOf(bins, length), y, sign());
}

void CosineRows::runEvenFourth(const View &x, const View &y) const {
  Array points = makeBins(x, length / 2);
  kernels::samplesToPoints(stream, x, points, sign());
  kernels::pointsToCoefficients(stream, fft(stream, points, {.axis = 1}), y,
                                sine, 2 * scale);
}

// Coefficients lie half a bin off. Alternating signs shift the spectrum by half
// the length, which is just that and puts the first bin in the middle.
void CosineRows::runOddFourth(const View &x, const View &y) const {
  kernels::binsToCoefficients(stream, unzippedBins(x, -sign(), -1), y, sine,
                              length / 2, length / 2, -pi / 4, -step(),
                              2 * scale, 2 * scale);
}

void CosineRows::run(const View &x, const View &y) const {
  if (type == 1)
    runFirst(x, y);
  else if (type == 2)
    runSecond(x, y);
  else if (type == 3)
    runThird(x, y);
  else if (length % 2 == 0)
    runEvenFourth(x, y);
  else
    runOddFourth(x, y);
}

} // namespace dspk::fft::detail
