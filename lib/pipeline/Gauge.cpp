#include "lib/pipeline/Gauge.h"

#include "channels.dspk.h"
#include "gauge.dspk.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Rounding.h"
#include "runtime/support/Diagnostics.h"

#include <bit>
#include <cmath>
#include <complex>
#include <numeric>

namespace dspk::pipeline::detail {
namespace {

using Effect = Rounding::Effect;
using enum ElementType;

/// The most by which one operation rounds, as a share of its result.
constexpr double kUlp = 0x1p-24;

/// The estimated error that a result may have, as a share of its peak. The
/// promise is 1e-4, and the worst of thousands of estimates was low by half.
/// More would spare more runs float64.
constexpr double kTolerance = 4e-5;
/// That for a fit, whose sums average most of it away.
constexpr double kFitTolerance = 2e-4;

/// What the margins of a zero-phase filter leave at the seams of its windows.
constexpr double kSeam = 8 * kUlp;
/// A recursive filter whose rounding gains are larger avoids them, in float64.
constexpr double kLargestRoundingGain = 512;

// Of a block with more elements than this, evenly spaced rows are measured: at
// least so many, and at most so far apart. Fewer rows cost less, but miss
// longer pulses and more of a noise's peak.
constexpr int64_t kMostMeasuredWhole = 1 << 16;
constexpr int64_t kFewestRows = 100;
constexpr int64_t kLongestStep = 31;

/// What a sum of so many terms rounds, as a share of their magnitudes' sum.
double roundingOfSum(int64_t terms) {
  return kUlp * signal::detail::growthOfRounding(terms);
}

/// Sought beside each pole, and by octaves toward both ends of the spectrum.
double peakGain(std::span<const signal::Section> sections) {
  constexpr int kOctaves = 20;
  std::vector<double> angles;
  for (int octave = -kOctaves; octave <= kOctaves; ++octave)
    angles.push_back(2 * std::atan(std::exp2(octave)));
  for (const auto &[b, a] : sections)
    angles.push_back(std::arg(
        (std::sqrt(std::complex(a[1] * a[1] - 4 * a[0] * a[2])) - a[1]) /
        a[0]));
  double peak = 0;
  for (double angle : angles) {
    std::complex z = std::polar(1.0, angle);
    double gain = 1;
    for (const auto &[b, a] : sections)
      gain *= std::abs((b[0] * z + b[1]) * z + b[2]) /
              std::abs((a[0] * z + a[1]) * z + a[2]);
    peak = std::max(peak, gain);
  }
  return peak;
}

/// Gives the effect of each kind of stage.
struct EffectOf {
  const Step &step;
  const io::RecordingInfo &output;

  /// The bound on its arithmetic adds up errors that are in fact independent.
  /// Over random designs they come to about its root, and to a third of that
  /// for a tone that is removed.
  static Effect recursive(std::span<const signal::Section> sections) {
    using namespace signal::detail;
    RoundingGains bounds =
        roundingGains(toDeltaForm("pipeline", sections, Order::Best));
    double third =
        kUlp / 3 *
        (1.25 * std::sqrt(std::min(bounds.arithmetic, kLargestRoundingGain)) +
         std::min(bounds.handover, kLargestRoundingGain));
    double gain = peakGain(sections);
    return {.gain = gain,
            .ofSwing = gain * third,
            .ofOutput = std::max(2 * third, kSeam)};
  }
  static Effect weightedSum(double gain, int64_t terms) {
    return {.gain = gain, .ofPeak = gain * roundingOfSum(terms)};
  }
  /// The magnitudes of a windowed sinc's taps add up to about 2, but it makes
  /// no frequency louder.
  static Effect interpolation(int64_t terms) {
    return {.ofPeak = 2 * roundingOfSum(terms)};
  }

  Effect operator()(const Filter &stage) const {
    return recursive(sectionsOf(stage, rateOf(output)));
  }
  Effect operator()(const Notch &stage) const {
    return recursive(sectionsOf(stage, rateOf(output)));
  }
  Effect operator()(const Sos &stage) const {
    return recursive(stage.sections);
  }
  Effect operator()(const Fir &stage) const {
    double gain = 0;
    for (double tap : stage.taps)
      gain += std::abs(tap);
    for (double tap : stage.imaginary)
      gain += std::abs(tap);
    return weightedSum(gain,
                       std::ssize(stage.taps) + std::ssize(stage.imaginary));
  }
  Effect operator()(const Align &) const {
    return interpolation(step.before + 1 + step.after);
  }
  Effect operator()(const Resample &) const {
    return interpolation(std::ssize(step.resampling->taps) /
                         step.resampling->up);
  }
  Effect operator()(const Reference &stage) const {
    bool sums = stage.statistic == signal::ReferenceStatistic::Average;
    return {.ofPeak = roundingOfSum(sums ? output.channels : 0),
            .ofOutput = kUlp,
            .isShared = true};
  }
  Effect operator()(const Matrix &stage) const {
    // Each addition rounds at the size of the sum so far. That is about the
    // norm of the terms, or more for a signal that the channels share.
    Effect effect;
    double growth = 1;
    size_t inputs = stage.weights[0].size();
    for (size_t row = 0; row < stage.weights.size(); ++row) {
      std::complex<double> sum;
      double largest = 0, squares = 0;
      std::vector<float> &sizes = effect.weights.emplace_back();
      for (size_t input = 0; input < inputs; ++input) {
        std::complex weight = weightOf(stage, row, input);
        largest = std::max(largest, std::norm(sum += weight));
        squares += std::norm(weight);
        sizes.push_back(static_cast<float>(std::sqrt(std::norm(weight))));
      }
      if (squares > 0)
        growth = std::max(growth, std::sqrt(largest / squares));
    }
    effect.ofPeak = 2 * growth * roundingOfSum(inputs * partsOf(output.type));
    return effect;
  }
  Effect operator()(const Moving &stage) const {
    if (stage.statistic == signal::Statistic::Mean)
      return weightedSum(1, stage.window);
    if (stage.statistic == signal::Statistic::Rms)
      return {.ofOutput = roundingOfSum(stage.window)};
    return {.ofOutput = kUlp};
  }
  Effect operator()(const Scale &stage) const {
    return {.gain = std::abs(stage.factor), .ofOutput = 2 * kUlp};
  }
  Effect operator()(const Bridge &) const { return {.ofOutput = 2 * kUlp}; }
  Effect operator()(const ToComplex &stage) const {
    return {.ofPeak = stage.zero == 0 ? 0 : kUlp};
  }
  Effect operator()(const ToReal &stage) const {
    return {.ofOutput = 2 * kUlp, .squares = stage.part == Part::Power};
  }
  /// It never runs: a Matrix takes its place.
  Effect operator()(const Whiten &) const { return {}; }
};

/// Of each channel at one point of a run.
struct Sizes {
  std::vector<double> peaks;
  std::vector<double> swings;
};

/// Of each two, together.
std::vector<double> joinSizes(const std::vector<double> &sizes) {
  return joinPairs(sizes, [](double a, double b) { return std::hypot(a, b); });
}

Sizes sizesAt(const View &readings, size_t point, bool isComplex) {
  auto row = [&](size_t index) {
    const auto *bits = readings.select(0, index).data<const int32_t>();
    std::vector<double> sizes(readings.shape()[1]);
    for (double &size : sizes)
      size = std::bit_cast<float>(*bits++);
    return isComplex ? joinSizes(sizes) : sizes;
  };
  return {row(2 * point), row(2 * point + 1)};
}

/// From the errors of a stage's input to those of its output. Errors from
/// different sources are independent, and so add as squares.
std::vector<double> follow(const Effect &effect, std::vector<double> errors,
                           const Sizes &input, const Sizes &output) {
  // Unless it mixes them, a stage changes the count of channels by pairs.
  size_t inputs = errors.size();
  size_t outputs = effect.weights.empty() ? effect.channels : inputs;
  for (size_t c = 0; c < inputs; ++c) {
    double gain = effect.gain * (effect.squares ? 2 * input.peaks[c] : 1);
    double ofOutput = outputs == inputs && effect.weights.empty()
                          ? effect.ofOutput * output.peaks[c]
                          : 0;
    errors[c] = std::hypot(gain * errors[c],
                           effect.ofPeak * input.peaks[c] +
                               effect.ofSwing * input.swings[c],
                           ofOutput);
  }
  if (outputs != inputs)
    return outputs < inputs ? joinSizes(errors) : repeatEach(errors, 2);
  if (effect.isShared) {
    // A loud channel is seldom the median, and a small part of the average.
    double typical =
        std::sqrt(std::transform_reduce(errors.begin(), errors.end(),
                                        errors.begin(), 0.0) /
                  errors.size());
    double shared = std::sqrt(typical * std::ranges::max(errors));
    for (double &error : errors)
      error = std::hypot(error, shared);
  }
  if (effect.weights.empty())
    return errors;
  std::vector<double> mixed;
  mixed.reserve(effect.weights.size());
  for (const std::vector<float> &row : effect.weights)
    mixed.push_back(std::sqrt(
        std::transform_reduce(row.begin(), row.end(), errors.begin(), 0.0,
                              std::plus(), [](double weight, double error) {
                                return (weight * error) * (weight * error);
                              })));
  return mixed;
}

/// Whether float32 holds every value of the type.
bool fitsFloat32(ElementType type) { return sizeOf(type) <= 2 || type == F32; }

} // namespace

Rounding::Rounding(const Intake &intake)
    : scaling(intake.scaling), storedType(intake.storedType),
      takesComplex(isComplex(intake.sampleType)),
      width(std::ssize(scaling.columns)) {}

void Rounding::add(const Stage &stage, const Step &step,
                   const io::RecordingInfo &output) {
  Effect &effect =
      effects.emplace_back(std::visit(EffectOf{step, output}, stage));
  effect.channels = output.channels;
  effect.isComplex = isComplex(output.type);
  width = std::max(width, columnsOf(output));
}

bool Rounding::canMatter() const {
  auto canCancel = [](const Effect &effect) {
    return effect.ofPeak > 0 || effect.ofSwing > 0;
  };
  for (size_t c = 0; c < scaling.columns.size(); ++c)
    if (errorOfOffset(c) > 0)
      return true;
  return std::ranges::any_of(effects, canCancel);
}

double Rounding::errorOfOffset(size_t column) const {
  double gain = scaling.gains[column], offset = scaling.offsets[column];
  // A gain and an offset that are rounded alike still cancel, as for counts
  // around 32768.
  double stretch = gain == 0 ? 1 : static_cast<float>(gain) / gain;
  double error = std::abs(static_cast<float>(offset) - offset * stretch);
  return fitsFloat32(storedType) ? error : error + kUlp * std::abs(offset);
}

double Rounding::errorOfIntake(size_t column, double peak, double swing) const {
  double gain = std::abs(scaling.gains[column]);
  double offset = scaling.offsets[column];
  int exponent = 0;
  bool isExact = fitsFloat32(storedType) && offset == 0 &&
                 std::frexp(gain, &exponent) == 0.5;
  // Where scaling keeps values apart, a channel without a swing is really flat,
  // as a dead one is.
  bool keepsApart = isInteger(storedType)
                        ? 4 * kUlp * (peak + std::abs(offset)) < gain
                        : storedType == F32 && offset == 0;
  bool isFlat = keepsApart && swing == 0;
  return isExact || isFlat ? 0 : 1.5 * kUlp * peak + errorOfOffset(column);
}

void Rounding::judge(const View &readings, Use use) const {
  Sizes sizes = sizesAt(readings, 0, /*isComplex=*/false);
  std::vector<double> errors;
  for (size_t c = 0; c < scaling.columns.size(); ++c)
    errors.push_back(errorOfIntake(c, sizes.peaks[c], sizes.swings[c]));
  if (takesComplex) {
    errors = joinSizes(errors);
    sizes = sizesAt(readings, 0, /*isComplex=*/true);
  }
  for (size_t index = 0; index < effects.size(); ++index) {
    Sizes next = sizesAt(readings, index + 1, effects[index].isComplex);
    errors = follow(effects[index], std::move(errors), sizes, next);
    sizes = std::move(next);
  }
  double tolerance = use == Use::Fit ? kFitTolerance : kTolerance;
  const std::vector<double> &scales =
      use == Use::Fit ? sizes.swings : sizes.peaks;
  for (size_t c = 0; c < errors.size(); ++c)
    if (!(errors[c] <= tolerance * scales[c]) || std::isinf(errors[c]))
      throw NeedsFloat64(fmt::format(
          "in float32, this pipeline would leave errors of {:.2g} in a channel "
          "that reaches only {:.2g}; it needs a device with float64",
          errors[c], scales[c]));
}

Gauge::Gauge(const Rounding &rounding, Stream &stream)
    : stream(stream), sizes(stream, I32, 2 * (std::ssize(rounding.effects) + 1),
                            rounding.width),
      levels(rounding.effects.size() + 1) {
  stream.zero(sizes);
}

void Gauge::measure(size_t point, const Block &block) {
  const View &x = block.view();
  if (!levels[point])
    levels[point] = Array::copyOf(stream, x.select(0, 0));
  int64_t step = 1;
  if (x.elementCount() > kMostMeasuredWhole)
    step = std::clamp<int64_t>(block.samples() / kFewestRows, 1, kLongestStep);
  kernels::measureChannels(
      stream, x.slice(0, 0, block.samples(), step), *levels[point],
      sizes.slice(2 * point, 2 * point + 2).view().slice(1, 0, x.shape()[1]));
}

Block Gauge::readings() { return Block::join(stream, {&sizes.view(), 1}); }

} // namespace dspk::pipeline::detail
