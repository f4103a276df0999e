// Resampling and decimation: the signal's ends, complex taps and precision.

#include "dspk/Resample.h"

#include "dspk/Iir.h"
#include "dspk/Reduce.h"
#include "dspk/Select.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Phases.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using namespace detail;
using dspk::detail::reject;

// The IIR filter of scipy.signal.decimate.
constexpr int kIirOrder = 8;
constexpr double kIirRipple = 0.05;
constexpr double kIirEdge = 0.8;

/// One level for each channel of `x`.
Array measure(Stream &stream, const View &x, Background background) {
  using primitives::Reduction;
  if (background == Background::Mean && isComplex(x.type())) {
    Array means(stream, x.type(), {x.shape()[1]});
    for (auto part : {dspk::detail::realPart, dspk::detail::imaginaryPart})
      primitives::reduce(stream, Reduction::Mean, part(x), part(means));
    return means;
  }
  if (isComplex(x.type()))
    reject("resample: complex samples have no order, so their background can "
           "only be the mean");
  switch (background) {
  case Background::Mean:
    return primitives::reduce(stream, Reduction::Mean, x);
  case Background::Median:
    return primitives::median(stream, x);
  case Background::Minimum:
    return primitives::reduce(stream, Reduction::Min, x);
  case Background::Maximum:
    return primitives::reduce(stream, Reduction::Max, x);
  default:
    reject("resample: {} is not a background", static_cast<int>(background));
  }
}

/// On [T, C] matrices, with real taps.
void filterExtended(Stream &stream, const View &x, const Polyphase &filter,
                    Phases &phases, const View &y,
                    const ResampleOptions &options) {
  Position first = {options.firstInput, options.firstOutput};
  if (options.extension == Extension::Zero && options.fill == 0.0)
    return phases.apply(stream, x, y, first);

  // The few outputs that reach past an end are computed apart.
  RealSamples samples(stream, x, y.type());
  auto [head, tail] = findInterior(filter, x.shape()[0], y.shape()[0], first);
  phases.apply(stream, samples.view(), y.slice(0, head, tail),
               {first.input, first.output + head});
  for (auto [begin, end] : {Range{0, head}, {tail, y.shape()[0]}}) {
    if (begin == end)
      continue;
    Range needed = filter.inputsFor({first.output + begin, first.output + end});
    Array piece =
        extend(stream, samples.view(), options.extension,
               {needed.begin - first.input, needed.end - needed.begin}, {},
               options.fill);
    phases.apply(stream, piece.view().select(0, 0), y.slice(0, begin, end),
                 {needed.begin, first.output + begin});
  }
}

void checkOptions(const ResampleOptions &options, int64_t samples,
                  ElementType type) {
  if (options.firstOutput < 0 || options.firstOutput > kMaxPosition ||
      options.firstInput < -kMaxPosition || options.firstInput > kMaxPosition)
    reject("resample: the first input {} or output {} is out of range",
           options.firstInput, options.firstOutput);
  if (options.fill != 0.0 && options.extension != Extension::Zero)
    reject("resample: 'fill' replaces zeros, but the signal has another "
           "extension");
  if (options.fill.imag() != 0 && !isComplex(type))
    reject("resample: 'fill' is complex, but the output is {}", toString(type));
  if (samples == 0 &&
      (options.extension != Extension::Zero || options.fill != 0.0 ||
       options.background != Background::None))
    reject("resample: a signal without samples cannot be extended");
}

} // namespace

Resampler::Resampler(Stream stream, Polyphase filter, ElementType type,
                     bool isForOneUse)
    : stream(std::move(stream)), polyphase(std::move(filter)), type(type) {
  checkPolyphase(polyphase);
  bool hasComplexTaps = !polyphase.imaginaryTaps.empty();
  if (isInteger(type) || (hasComplexTaps && !isComplex(type)))
    reject("resample: the output is {}, but must be {}c64 or c128",
           toString(type), hasComplexTaps ? "" : "f32, f64, ");
  for (const std::vector<double> *taps :
       {&polyphase.taps, &polyphase.imaginaryTaps}) {
    if (taps->empty())
      continue;
    parts.push_back(
        std::make_shared<Phases>(this->stream, polyphase, *taps, type));
    if (!isForOneUse)
      parts.back()->prepare(this->stream);
  }
}

void Resampler::filterChannels(const View &x, const View &y,
                               const ResampleOptions &options) {
  if (std::ranges::any_of(parts, [&](const auto &part) {
        return part->needsDouble(stream, x);
      }))
    return computeInDouble(stream, x, y, [&](const View &from, const View &to) {
      Resampler(stream, polyphase, to.type(), /*isForOneUse=*/true)
          .filterChannels(from, to, options);
    });
  auto applyPart = [&](bool isImaginary, const View &to) {
    filterExtended(stream, x, polyphase, *parts[isImaginary], to, options);
  };
  if (parts.size() == 1)
    applyPart(false, y);
  else
    withComplexWeights(stream, y, applyPart);
}

void Resampler::apply(const View &x, const View &y,
                      const ResampleOptions &options) {
  Channels input("resample", "x", x, options.axis);
  checkTypes("resample", x, type, Numbers::RealOrComplex);
  int64_t count = Channels("resample", "y", y, options.axis).samples();
  View output = input.matrixOf("y", y, {type, count});
  checkOptions(options, output.empty() ? 1 : input.samples(), type);
  dspk::detail::checkApart("resample", x, y);
  if (output.empty())
    return;
  if (options.background == Background::None)
    return filterChannels(input.matrix(), output, options);

  Array rest =
      allocateLike(stream, input.matrix(),
                   isComplex(x.type()) ? type : dspk::detail::realType(type));
  arrange(stream, input.matrix(), rest);
  Array levels = measure(stream, rest, options.background);
  addTo(stream, levels.view().insertAxis(0, input.samples()), rest, -1);
  filterChannels(rest, output, options);
  addTo(stream, levels.view().insertAxis(0, count),
        rest.view().type() == type ? output : dspk::detail::realPart(output));
}

void resample(Stream &stream, const View &x, const Polyphase &filter,
              const View &y, const ResampleOptions &options) {
  Resampler(stream, filter, y.type(), /*isForOneUse=*/true)
      .apply(x, y, options);
}

Array resample(Stream &stream, const View &x, const Polyphase &filter,
               const ResampleOptions &options) {
  Channels input("resample", "x", x, options.axis);
  ElementType type = filter.imaginaryTaps.empty()
                         ? resultType(x)
                         : dspk::detail::complexType(x.type());
  Array y =
      input.allocate(stream, {type, filter.outputLength(input.samples())});
  resample(stream, x, filter, y, options);
  return y;
}

void decimate(Stream &stream, const View &x, int64_t factor, const View &y,
              const DecimateOptions &options) {
  Channels input("decimate", "x", x, options.axis);
  checkTypes("decimate", x, y.type(), Numbers::RealOrComplex);
  Polyphase keep{1, factor};
  View output =
      input.matrixOf("y", y, {y.type(), keep.outputLength(input.samples())});
  double edge = 1 / static_cast<double>(factor);
  if (options.filter == DecimationFilter::Fir) {
    if (factor == 1)
      reject("decimate: the FIR filter needs a factor of at least 2");
    int64_t order = options.order ? *options.order : 2 * kReach * factor;
    keep.taps = firwin(order + 1, {&edge, 1});
    keep.delay = options.zeroPhase ? order / 2 : 0;
    return resample(stream, input.matrix(), keep, output);
  }

  std::vector<Section> sections =
      cheby1(options.order.value_or(kIirOrder), kIirRipple,
             {BandType::LowPass, {kIirEdge * edge}});
  Array smooth = allocateLike(stream, input.matrix(), y.type());
  if (options.zeroPhase)
    sosfiltfilt(stream, input.matrix(), sections, smooth);
  else
    sosfilt(stream, input.matrix(), sections, smooth);
  arrange(stream, smooth.view().slice(0, 0, input.samples(), factor), output);
}

Array decimate(Stream &stream, const View &x, int64_t factor,
               const DecimateOptions &options) {
  Channels input("decimate", "x", x, options.axis);
  int64_t length = Polyphase{1, factor}.outputLength(input.samples());
  Array y = input.allocate(stream, {resultType(x), length});
  decimate(stream, x, factor, y, options);
  return y;
}

} // namespace dspk::signal
