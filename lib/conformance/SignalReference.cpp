#include "lib/conformance/SignalReference.h"

#include <cmath>

namespace dspk::conformance {

Expected referenceFir(const Tensor &x, const Tensor &taps, int64_t before,
                      int64_t after) {
  bool isBank = taps.shape.size() == 2;
  int64_t filters = isBank ? taps.shape[0] : 1;
  int64_t length = taps.shape[isBank ? 1 : 0];
  int64_t samples = x.shape[0], channels = x.shape[1];
  int64_t outputs = before + samples + after - length + 1;

  Tensor y(taps.type,
           isBank ? Dims{filters, outputs, channels} : Dims{outputs, channels});
  std::vector<double> magnitudes(y.values.size());
  for (int64_t f = 0; f < filters; ++f)
    for (int64_t t = 0; t < outputs; ++t)
      for (int64_t k = 0; k < length; ++k) {
        int64_t source = t - before + length - 1 - k;
        if (source < 0 || source >= samples)
          continue;
        double tap = taps.values[f * length + k];
        int64_t row = (f * outputs + t) * channels;
        for (int64_t c = 0; c < channels; ++c) {
          double term = tap * x.values[source * channels + c];
          y.values[row + c] += term;
          magnitudes[row + c] += std::abs(term);
        }
      }
  return {std::move(y), std::move(magnitudes)};
}

Tensor applyGain(Tensor x, const Tensor &gain) {
  for (size_t index = 0; index < x.values.size(); ++index)
    x.values[index] *= gain.values[index % gain.values.size()];
  x.type = gain.type;
  return x;
}

Expected referenceMovingPower(const Tensor &z, int64_t window, double scale) {
  int64_t outputs = z.shape[0] - window + 1, channels = z.shape[1];
  Tensor power(z.type == ElementType::C64 ? ElementType::F32 : ElementType::F64,
               {outputs, channels});
  for (int64_t t = 0; t < outputs; ++t)
    for (int64_t k = 0; k < window; ++k)
      for (int64_t c = 0; c < channels; ++c) {
        const double *sample = &z.values[2 * ((t + k) * channels + c)];
        power.values[t * channels + c] +=
            scale * (sample[0] * sample[0] + sample[1] * sample[1]);
      }
  // No term is negative, so each sum is its own magnitude.
  std::vector<double> magnitudes = power.values;
  return {std::move(power), std::move(magnitudes)};
}

} // namespace dspk::conformance
