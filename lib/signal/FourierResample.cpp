#include "dspk/FourierResample.h"

#include "dspk/Fft.h"
#include "lib/fft/Rows.h"
#include "resize_spectrum.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using namespace fft::detail;

constexpr std::string_view kCall = "fourierResample";

Dims shapeOf(const View &x, int64_t length, size_t axis) {
  checkAxis(kCall, x, axis);
  Dims shape = x.shape();
  if (shape[axis] < 1 || length < 1)
    reject("{}: {} samples are to become {}, but both must be positive", kCall,
           shape[axis], length);
  shape[axis] = length;
  return shape;
}

ElementType resultType(const View &x, ElementType precision,
                       const FourierResampleOptions &options) {
  return isComplex(x.type()) || options.isSpectrum ? complexType(precision)
                                                   : realType(precision);
}

/// The weights for `samples` bins as the kernel takes them, or none.
Array placeWeights(Stream &stream, const std::optional<View> &given,
                   ElementType type, int64_t samples) {
  if (!given)
    return {stream, type, {0}};
  if (given->shape() != Dims{samples} || isInteger(given->type()))
    reject("{}: the weights are {} {}, but must be {} real or complex numbers",
           kCall, toString(given->type()), toString(given->shape()), samples);
  // The host converts its own, since not every device has F64.
  Stream source = given->device() == stream.device()
                      ? stream
                      : Device::cpu().defaultStream();
  Array weights(source, type, {samples});
  arrange(source, *given, weights);
  if (source.device() == stream.device())
    return weights;
  source.synchronize();
  return Array::copyOf(stream, weights);
}

} // namespace

void fourierResample(Stream &stream, const View &x, int64_t length,
                     const View &y, const FourierResampleOptions &options) {
  ElementType type = resultType(x, y.type(), options);
  checkArray(kCall, "y", y, type, shapeOf(x, length, options.axis));
  checkInput(kCall, x, Domain::Either, type);
  checkApart(kCall, x, y);
  int64_t samples = x.shape()[options.axis], kept = std::min(samples, length);
  Array weights =
      placeWeights(stream, options.weights, complexType(type), samples);

  // The highest bin of an even length stands for a frequency and its negative.
  // A longer signal has one bin for each.
  bool twoSided = isComplex(type);
  double share = 1;
  if (kept % 2 == 0)
    share = length > samples ? 0.5 : length < samples ? 2 : 1;
  if (kept % 2 == 0 && twoSided && length <= samples)
    share /= 2;
  double scale = options.isSpectrum ? 1 / static_cast<double>(samples) : 1;
  fft::FftOptions forward = {.axis = 1, .norm = fft::Norm::Forward};
  fft::FftOptions inverse = {.axis = 1, .length = length, .norm = forward.norm};

  RowForm form = {type, samples, 2 * bytesOf(type, samples + length)};
  forEachMatrix(
      stream, x, y, options.axis, form, [&](const View &from, const View &to) {
        Array bins;
        if (!options.isSpectrum)
          bins = twoSided ? fft::fft(stream, from, forward)
                          : fft::rfft(stream, from, forward);
        Array resized(stream, complexType(type),
                      {from.shape()[0], twoSided ? length : kept / 2 + 1});
        kernels::resizeSpectrum(stream, options.isSpectrum ? from : bins.view(),
                                weights, resized, samples, kept / 2, twoSided,
                                scale, scale * share);
        if (twoSided)
          fft::ifft(stream, resized, to, inverse);
        else
          fft::irfft(stream, resized, to, inverse);
      });
}

Array fourierResample(Stream &stream, const View &x, int64_t length,
                      const FourierResampleOptions &options) {
  Array y = allocateLike(stream, x, resultType(x, x.type(), options),
                         shapeOf(x, length, options.axis));
  fourierResample(stream, x, length, y, options);
  return y;
}

} // namespace dspk::signal
