#include "lib/signal/Precision.h"

#include "arrange.dspk.h"
#include "lib/signal/Samples.h"

#include <cmath>
#include <ranges>

namespace dspk::signal::detail {
namespace {

using dspk::detail::complexType;
using dspk::detail::realType;
using Complex = std::complex<double>;

/// Weights cancel an offset if their sum is this much less than that of their
/// magnitudes. An offset or a drift counts if it is this much more than the
/// signal's roughness. Higher ratios use F64 less often, and let errors come
/// closer to 1e-4.
constexpr double kCancellation = 64;
constexpr double kDominance = 128;
/// The same for how much larger a mix's terms are, by their norm, than its sum.
constexpr double kMostMixCancellation = 256;
/// A signal is probed once in so many samples, within these counts. More probes
/// see a briefer drift, and take longer.
constexpr int64_t kProbeSpacing = 256, kFewestProbes = 8, kMostProbes = 64;

/// Calls `work` with a function of three indices, which reads a host array.
template <typename Work>
bool withReader(const View &array, Work work) {
  auto as = [&]<typename T, typename Number>(T, Number) {
    return work([data = static_cast<const T *>(array.address()),
                 strides = array.strides()](int64_t i, int64_t j, int64_t k) {
      return Number(data[i * strides[0] + j * strides[1] + k * strides[2]]);
    });
  };
  switch (array.type()) {
  case ElementType::I16:
    return as(int16_t(), double());
  case ElementType::U16:
    return as(uint16_t(), double());
  case ElementType::F32:
    return as(float(), double());
  case ElementType::C64:
    return as(std::complex<float>(), Complex());
  case ElementType::C128:
    return as(Complex(), Complex());
  default:
    return as(double(), double());
  }
}

double sizeOf(double value) { return std::abs(value); }
double sizeOf(Complex z) { return sizeOf(z.real()) + sizeOf(z.imag()); }

/// Evenly spaced runs of three samples, as [3, probes, C].
View probesOf(const View &x) {
  int64_t samples = x.shape()[0], step = samples >= 3;
  int64_t count =
      std::clamp(samples / kProbeSpacing, kFewestProbes, kMostProbes);
  int64_t apart = std::max<int64_t>((samples - 3) / (count - 1), 1);
  count = std::min(count, samples - 2 * step);
  return {x.address(),
          x.type(),
          {3, count, x.shape()[1]},
          {step * x.strides()[0], apart * x.strides()[0], x.strides()[1]},
          x.device()};
}

/// What the probes show of a channel: its first sample's size; and the greatest
/// size, distance from that sample, and second difference.
struct Extent {
  double first = 0, size = 0, range = 0, roughness = 0;
};

template <typename Test>
bool anyChannel(const View &probes, Test test) {
  return withReader(probes, [&](auto at) {
    for (int64_t c = 0; c < probes.shape()[2]; ++c) {
      auto first = at(0, 0, c);
      Extent extent{sizeOf(first)};
      for (int64_t t = 0; t < probes.shape()[1]; ++t) {
        auto sample = at(1, t, c);
        auto bend = at(0, t, c) - 2.0 * sample + at(2, t, c);
        extent.size = std::max(extent.size, sizeOf(sample));
        extent.range = std::max(extent.range, sizeOf(sample - first));
        extent.roughness = std::max(extent.roughness, sizeOf(bend));
      }
      if (test(extent))
        return true;
    }
    return false;
  });
}

/// `startsFromZero` makes the first sample a step, which the result then holds.
bool isOffset(Stream &stream, const View &x, double dominance,
              bool startsFromZero) {
  View probes = probesOf(x);
  Array copy;
  if (!x.device().isCpu()) {
    copy = Array(Device::cpu().defaultStream(), x.type(), probes.shape());
    stream.copy(denseCopy(stream, probes, x.type()), copy);
    stream.synchronize();
    probes = copy;
  }
  return anyChannel(probes, [&](const Extent &extent) {
    return startsFromZero
               ? extent.roughness > 0 &&
                     extent.size >
                         dominance * std::max(extent.roughness, extent.first)
               : extent.size > dominance * extent.roughness;
  });
}

} // namespace

ElementType withPrecision(ElementType type, ElementType precision) {
  return isComplex(type) ? complexType(precision) : realType(precision);
}

double growthOfRounding(int64_t terms) { return 1 + std::sqrt(terms) / 4; }

bool someRowCancels(const View &weights) {
  return withReader(weights.insertAxis(0), [&](auto at) {
    for (int64_t row = 0; row < weights.shape()[0]; ++row) {
      Complex sum;
      double sizes = 0;
      for (int64_t k = 0; k < weights.shape()[1]; ++k) {
        sum += at(0, row, k);
        sizes += sizeOf(at(0, row, k));
      }
      if (kCancellation * sizeOf(sum) < sizes)
        return true;
    }
    return false;
  });
}

bool cancelsOffset(Stream &stream, const View &x, const View &weights,
                   Mode mode, bool isDirect) {
  // A step from zero hides an offset, and a drift is not worth a wait.
  bool startsFromZero = mode != Mode::Valid;
  if (x.empty() || !weights.device().isCpu() ||
      (startsFromZero && !x.device().isCpu()))
    return false;
  double growth = isDirect ? growthOfRounding(weights.shape()[1]) : 1;
  return someRowCancels(weights) &&
         isOffset(stream, x, kDominance / growth, startsFromZero);
}

bool convolutionCancels(Stream &stream, const View &x, const View &taps,
                        Mode mode, bool isDirect) {
  // Taps that outnumber the samples are the signal, whatever they are called.
  return (mode == Mode::Valid && taps.shape()[1] > x.shape()[0]) ||
         cancelsOffset(stream, x, taps, mode, isDirect);
}

bool mixCancels(Stream &stream, const View &x, const View &weights) {
  if (x.empty() || !x.device().isCpu() || !weights.device().isCpu())
    return cancelsOffset(stream, x, weights);
  View probes = probesOf(x);
  int64_t count = probes.shape()[1], channels = x.shape()[1];
  std::vector<Complex> samples;
  withReader(probes, [&](auto at) {
    for (int64_t t = 0; t < count; ++t)
      for (int64_t c = 0; c < channels; ++c)
        samples.emplace_back(at(1, t, c));
    return true;
  });
  double most = kMostMixCancellation / growthOfRounding(channels);
  return withReader(weights.insertAxis(0), [&](auto at) {
    // Nearly always, the first probe clears a row.
    auto cancels = [&](int64_t row) {
      double largest = 0, norm = 0;
      for (int64_t t = 0; t < count; ++t) {
        Complex sum;
        double squares = 0;
        for (int64_t c = 0; c < channels; ++c) {
          Complex term = at(0, row, c) * samples[t * channels + c];
          sum += term;
          squares += std::norm(term);
        }
        largest = std::max(largest, std::sqrt(std::norm(sum)));
        norm = std::max(norm, std::sqrt(squares));
        if (norm < most * largest)
          return false;
      }
      return norm > 0;
    };
    return std::ranges::any_of(std::views::iota(int64_t{0}, weights.shape()[0]),
                               cancels);
  });
}

bool showsDrift(const View &x) {
  // A channel that only jumps, as a digital one, has its jumps in the result.
  return x.device().isCpu() && x.shape()[0] > kProbeSpacing &&
         anyChannel(probesOf(x), [](const Extent &extent) {
           return extent.roughness > 0 &&
                  extent.range > kDominance * extent.roughness;
         });
}

bool hasFloat64(Stream &stream) {
  // Asking takes longer than a small call does.
  thread_local std::optional<Device> lastThatHas;
  if (lastThatHas == stream.device())
    return true;
  Array one(stream, ElementType::F64, {1, 1, 1, 1}),
      other(stream, ElementType::F64, {1, 1, 1, 1});
  if (kernels::arrangeKernel()
          .eligibleVariants(stream.device(), {one, other})
          .empty())
    return false;
  lastThatHas = stream.device();
  return true;
}

WithPrecision::WithPrecision(Stream &stream, const View &array,
                             ElementType type)
    : result(array) {
  if (array.device().isCpu() && !stream.device().isCpu())
    result = storage = Array::copyOf(stream, array);
  type = withPrecision(array.type(), type);
  if (isInteger(array.type()) || array.type() == type)
    return;
  bool isVector = array.rank() == 1;
  View matrix = isVector ? result.insertAxis(1) : result;
  Array converted = allocateLike(stream, matrix, type);
  arrange(stream, matrix, converted);
  storage = std::move(converted);
  result = isVector ? storage.view().select(1, 0) : storage.view();
}

void computeInDouble(
    Stream &stream, const View &x, const View &y,
    const std::function<void(const View &x, const View &y)> &work) {
  Array wide =
      allocateLike(stream, y, withPrecision(y.type(), ElementType::F64));
  work(WithPrecision(stream, x, ElementType::F64), wide);
  arrange(stream, wide, y);
}

} // namespace dspk::signal::detail
