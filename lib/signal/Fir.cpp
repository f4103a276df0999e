// FIR filters and banks of them. The kernels know no modes: each mode is a
// number of zeros before the signal, and a number of outputs.

#include "dspk/Fir.h"

#include "convolve.dspk.h"
#include "fir.dspk.h"
#include "fir_bank.dspk.h"
#include "lib/fft/OverlapSave.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Convolution.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using namespace detail;
using dspk::detail::realType;
using dspk::detail::reject;

/// The direct kernel is slow in the tiles at the ends of a row. They cost about
/// as much as so many more vectors of samples, and lengths of the filter.
constexpr double kEdgeVectors = 100, kEdgeFilters = 4;
/// The same for a channel that has no other to share its tile with.
constexpr double kLoneChannel = 8;
/// The cost of a product without a dense axis, where the runtime must pack.
constexpr double kStridedProduct = 10;

/// With vectors, the bank's kernel is tuned for F32 and so many filters at
/// once, and takes about so many times as long for any others.
constexpr int64_t kBankTile = 6;
constexpr double kPartialBank = 4;

/// Interleaved channels are slower once the samples under the taps take more
/// than this, and so leave the nearest cache.
constexpr int64_t kNearestCacheBytes = 32 << 10;

/// Returns the filters' length.
int64_t checkTaps(std::string_view call, const View &taps, size_t rank) {
  if (taps.rank() != rank || taps.shape()[rank - 1] == 0)
    reject("{}: 'taps' has shape {}, but must be {} at least one tap", call,
           toString(taps.shape()),
           rank == 1 ? "a vector of" : "a matrix with rows of");
  if (isInteger(taps.type()))
    reject("{}: 'taps' is {}, but must be f32, f64, c64 or c128", call,
           toString(taps.type()));
  return taps.shape()[rank - 1];
}

Channels::Result firResult(const Channels &x, const View &taps,
                           const FirOptions &options) {
  int64_t length = checkTaps("fir", taps, 1);
  ElementType type = x.matrix().type();
  if (isInteger(type) && type != ElementType::I16 && type != ElementType::U16)
    reject("fir: 'x' is {}, but must be f32, f64, c64, c128, i16 or u16",
           toString(type));
  if (const std::optional<View> &gain = options.gain) {
    if (!isInteger(type))
      reject("fir: 'gain' is for integer signals, but 'x' is {}",
             toString(type));
    if (gain->type() != realType(taps.type()) ||
        gain->shape() != Dims{x.count()})
      reject("fir: 'gain' is {} {}, but must be {} [{}], one for each channel",
             toString(gain->type()), toString(gain->shape()),
             toString(realType(taps.type())), x.count());
  }
  return {weightedType(x.matrix(), taps),
          firLength(x.samples(), length, options.mode)};
}

Channels::Result bankResult(const Channels &x, const View &taps, Mode mode) {
  int64_t length = checkTaps("firBank", taps, 2);
  if (ElementType type = x.matrix().type(); isInteger(type))
    reject("firBank: 'x' is {}, but must be f32, f64, c64 or c128",
           toString(type));
  return {weightedType(x.matrix(), taps), firLength(x.samples(), length, mode),
          taps.shape()[0]};
}

/// Dense, since a gain with stride 0 would take the slow general variant.
Array uploadOnes(Stream &stream, ElementType type, int64_t count) {
  static constexpr float kFloat = 1;
  static constexpr double kDouble = 1;
  View one = type == ElementType::F32 ? View(&kFloat, {}) : View(&kDouble, {});
  return Array::copyOf(stream, one.insertAxis(0, count));
}

/// The zeros after the signal that make the outputs as many as `y` has.
int64_t countZerosAfter(const View &x, int64_t taps, const View &y,
                        int64_t before) {
  return y.shape()[y.rank() - 2] + taps - 1 - before - x.shape()[0];
}

/// Whether the direct kernels can take the matrices as real channels.
bool suitsDirect(const View &x, const View &taps, const View &y) {
  return !isComplex(taps.type()) &&
         (!isComplex(y.type()) || (isInterleaved(x) && isInterleaved(y)));
}

/// How much more than at its best the direct kernel takes on real matrices.
double slowdownOfDirect(const View &x, int64_t taps, const View &y) {
  double lanes = x.device().info().vectorLanes;
  auto samples = static_cast<double>(y.shape()[0]),
       channels = static_cast<double>(y.shape()[1]);
  if (x.strides()[0] == 1 && y.strides()[0] == 1) {
    if (channels == 1)
      return 1;
    bool hasLoneChannel = lanes > 1 && y.shape()[1] % 2 != 0;
    return 1 + (hasLoneChannel ? kLoneChannel / channels : 0) +
           (kEdgeVectors * lanes + kEdgeFilters * static_cast<double>(taps)) /
               samples;
  }
  if (x.strides()[1] == 1 && y.strides()[1] == 1 && channels > 1)
    return slowdownAcross(y);
  return kStridedProduct;
}

/// Every plan reads and writes the signal once, which their estimates omit.
double estimateDirect(const View &x, int64_t taps, const View &y) {
  double slowdown =
      slowdownOfDirect(asRealChannels(x), taps, asRealChannels(y));
  return countNumbers(y) *
         ((static_cast<double>(taps) + kCopyCost) * slowdown - kCopyCost);
}

/// The plans take the operands x, taps, y and perhaps a gain.
Plan directPlan(const View &x, const View &taps, const View &y,
                int64_t before) {
  auto run = [before](Stream &stream, std::span<const View> arrays) {
    View from = asRealChannels(arrays[0]), to = asRealChannels(arrays[2]);
    const View &weights = arrays[1];
    int64_t after = countZerosAfter(from, weights.shape()[0], to, before);
    if (!isInteger(from.type()) && to.shape()[1] == 1)
      return kernels::convolveRow(stream, from.select(1, 0), weights,
                                  to.select(1, 0), before);
    if (!isInteger(from.type()))
      return kernels::fir(stream, from, weights, to, before, after);
    bool hasGain = arrays.size() > 3;
    Array ones =
        hasGain ? Array() : uploadOnes(stream, to.type(), to.shape()[1]);
    kernels::firScaled(stream, from, hasGain ? arrays[3] : ones.view(), weights,
                       to, before, after);
  };
  return {"direct",
          estimateDirect(x, taps.shape()[0], y),
          {kernels::firKernel(), kernels::firScaledKernel(),
           kernels::convolveRowKernel()},
          run};
}

/// A dense [T, C] matrix is one long channel, for taps that lie C apart.
Plan interleavedPlan(const View &taps, const View &y, int64_t before) {
  auto run = [before](Stream &stream, std::span<const View> arrays) {
    bool isReal = !isComplex(arrays[1].type());
    View from = isReal ? asRealChannels(arrays[0]) : arrays[0],
         to = isReal ? asRealChannels(arrays[2]) : arrays[2];
    int64_t step = to.shape()[1];
    (isReal ? kernels::convolveReals : kernels::convolveComplex)(
        stream, from.reshape({from.elementCount()}),
        arrays[1].insertAxis(0).insertAxis(0), to.reshape({to.elementCount()}),
        before * step, 0, 0, step);
  };
  bool isNear =
      dspk::detail::bytesOf(y.type(), y.shape()[1] * taps.shape()[0]) <=
      kNearestCacheBytes;
  return {"interleaved",
          countNumbers(y) * countNumbers(taps) * kUnsharedProduct *
              (isNear ? 1 : 2),
          {kernels::convolveRealsKernel(), kernels::convolveComplexKernel()},
          run};
}

Plan packedPlan(const View &x, const View &taps, const View &y,
                int64_t before) {
  auto run = [before](Stream &stream, std::span<const View> arrays) {
    convolvePacked(
        stream, {arrays[0], arrays[1].insertAxis(1), arrays[2], {before, 0}});
  };
  return {"packed",
          estimatePacked({x, taps.insertAxis(1), y, {before, 0}}),
          {kernels::convolveRowKernel(), kernels::convolveRealsKernel(),
           kernels::convolveComplexKernel()},
          run};
}

void filter(Stream &stream, const View &x, const View &taps, const View &y,
            int64_t before, FirMethod method, const std::optional<View> &gain);

/// Complex taps as two real filters, whose kernel is the faster.
Plan splitPlan(const View &taps, const View &y, int64_t before) {
  auto run = [before](Stream &stream, std::span<const View> arrays) {
    RealSamples samples(stream, arrays[0], arrays[2].type());
    withComplexWeights(
        stream, arrays[2], [&](bool isImaginary, const View &to) {
          filter(stream, samples.view(),
                 dspk::detail::asParts(arrays[1]).select(1, isImaginary), to,
                 before, FirMethod::Direct, {});
        });
  };
  return {"split",
          countNumbers(y) * (countNumbers(taps) + 6 * kShuffleCost) +
              8 * costOfLaunch(y.device()),
          {kernels::firKernel(), kernels::convolveRowKernel()},
          run};
}

std::vector<Plan> directPlans(const View &x, const View &taps, const View &y,
                              int64_t before, bool hasGain) {
  std::vector<Plan> plans;
  if (suitsDirect(x, taps, y))
    plans.push_back(directPlan(x, taps, y, before));
  if (hasGain)
    return plans;
  if (x.type() == y.type() && x.isContiguous() && y.isContiguous())
    plans.push_back(interleavedPlan(taps, y, before));
  plans.push_back(packedPlan(x, taps, y, before));
  if (isComplex(taps.type()))
    plans.push_back(splitPlan(taps, y, before));
  return plans;
}

/// In the precision of `y`.
void filter(Stream &stream, const View &x, const View &taps, const View &y,
            int64_t before, FirMethod method, const std::optional<View> &gain) {
  WithPrecision placed(stream, taps, y.type());
  Array dense;
  if (!placed.view().isContiguous())
    dense = denseCopy(stream, placed, placed.view().type());
  View weights = dense.view().empty() ? placed.view() : dense.view();
  Problem problem = {method == FirMethod::Auto  ? "fir"
                     : method == FirMethod::Fft ? "fir by fft"
                                                : "fir directly",
                     {{x, Access::In, 0}, {weights}, {y, Access::Out, 0}}};
  std::optional<WithPrecision> factors;
  if (gain)
    problem.operands.push_back({factors.emplace(stream, *gain, y.type())});

  std::vector<Plan> plans;
  if (method != FirMethod::Direct)
    plans = fft::detail::overlapSavePlans(stream.device(), problem, before);
  bool isAccurate = realType(y.type()) == ElementType::F64 ||
                    taps.shape()[0] <= kLongestSingleSum;
  if (plans.empty() || (method == FirMethod::Auto && isAccurate)) {
    std::vector direct = directPlans(x, weights, y, before, gain.has_value());
    // The transforms' estimates count that F64 fills vectors twice as soon.
    for (Plan &plan : direct)
      plan.estimate *= realType(y.type()) == ElementType::F64 ? 2 : 1;
    plans.insert(plans.begin(), direct.begin(), direct.end());
  }
  runPromisingPlan(stream, problem, std::move(plans));
}

/// A direct filter whose sums are too long for F32, as several shorter ones.
void filterInParts(Stream &stream, const View &x, const View &taps,
                   const View &y, int64_t before,
                   const std::optional<View> &gain) {
  WithPrecision placed(stream, taps, y.type());
  Array share = allocateLike(stream, y, y.type());
  int64_t count = taps.shape()[0],
          length = ceilDiv(count, ceilDiv(count, kLongestSingleSum));
  for (int64_t begin = 0; begin < count; begin += length) {
    int64_t end = std::min(begin + length, count);
    View weights = placed.view().slice(0, begin, end);
    int64_t zeros = before - (count - end), outputs = y.shape()[0];
    // Later parts leave out the outputs for which they meet only zeros.
    int64_t first =
        begin == 0 ? 0 : std::clamp<int64_t>(zeros - length, 0, outputs);
    int64_t last =
        begin == 0 ? outputs : std::clamp(zeros + x.shape()[0], first, outputs);
    if (first == last)
      continue;
    View to = (begin == 0 ? y : share.view()).slice(0, first, last);
    Convolution part =
        Convolution{x, weights.insertAxis(1), y, {zeros, 0}}.restrictTo(
            {first, 0}, to);
    filter(stream, part.x, weights, to, part.before[0], FirMethod::Direct,
           gain);
    if (begin > 0)
      addTo(stream, to, y.slice(0, first, last));
  }
}

/// Whether one sum in the precision of `y` would have too many terms.
bool isTooLong(const View &x, int64_t taps, const View &y) {
  return realType(y.type()) == ElementType::F32 &&
         std::min(taps, x.shape()[0]) > kLongestSingleSum;
}

/// `taps` has a row for each filter.
bool needsDouble(Stream &stream, const View &x, const View &taps, const View &y,
                 int64_t before, FirMethod method) {
  if (realType(y.type()) != ElementType::F32)
    return false;
  int64_t count = taps.shape()[1];
  bool mayBeDirect = method == FirMethod::Direct ||
                     (method == FirMethod::Auto && !isTooLong(x, count, y));
  // The shorter of the two lies wholly inside the longer.
  int64_t overhang = std::max<int64_t>(count - x.shape()[0], 0);
  bool isValid =
      before == overhang && countZerosAfter(x, count, y, before) == overhang;
  return convolutionCancels(stream, x, taps, isValid ? Mode::Valid : Mode::Full,
                            mayBeDirect);
}

} // namespace

int64_t detail::countZerosBefore(int64_t samples, int64_t taps, Mode mode) {
  switch (mode) {
  case Mode::Full:
  case Mode::Causal:
    return taps - 1;
  case Mode::Valid:
    return std::max<int64_t>(taps - samples, 0);
  case Mode::Same:
    return taps / 2;
  }
  reject("{} is not a convolution mode", static_cast<int>(mode));
}

void detail::filterChannels(Stream &stream, const View &x, const View &taps,
                            const View &y, int64_t before, FirMethod method,
                            const std::optional<View> &gain) {
  if (y.empty())
    return;
  if (gain && isComplex(taps.type())) {
    // Only the kernel for real taps takes a gain.
    static constexpr double kOne = 1;
    Array scaled = allocateLike(stream, x, realType(y.type()));
    filter(stream, x, View(&kOne, {1}), scaled, 0, FirMethod::Direct, gain);
    return filterChannels(stream, scaled, taps, y, before, method);
  }
  auto run = [&](const View &from, const View &to) {
    filter(stream, from, taps, to, before, method, gain);
  };
  if (needsDouble(stream, x, taps.insertAxis(0), y, before, method))
    computeInDouble(stream, x, y, run);
  else if (method == FirMethod::Direct && isTooLong(x, taps.shape()[0], y))
    filterInParts(stream, x, taps, y, before, gain);
  else
    run(x, y);
}

int64_t firLength(int64_t samples, int64_t taps, Mode mode) {
  if (samples < 0 || taps < 1 || taps > (INT64_MAX - samples) / 2)
    reject("cannot filter {} samples with {} taps", samples, taps);
  int64_t before = countZerosBefore(samples, taps, mode);
  if (samples == 0 || mode == Mode::Same || mode == Mode::Causal)
    return samples;
  return samples + 2 * before - taps + 1;
}

void fir(Stream &stream, const View &x, const View &taps, const View &y,
         const FirOptions &options) {
  Channels input("fir", "x", x, options.axis);
  View output = input.matrixOf("y", y, firResult(input, taps, options));
  if (options.method < FirMethod::Direct || options.method > FirMethod::Auto)
    reject("fir: {} is not a method", static_cast<int>(options.method));
  for (const View &array : {x, taps, options.gain.value_or(View())})
    dspk::detail::checkApart("fir", array, y);
  filterChannels(
      stream, input.matrix(), taps, output,
      countZerosBefore(input.samples(), taps.shape()[0], options.mode),
      options.method, options.gain);
}

Array fir(Stream &stream, const View &x, const View &taps,
          const FirOptions &options) {
  Channels input("fir", "x", x, options.axis);
  Array y = input.allocate(stream, firResult(input, taps, options));
  fir(stream, x, taps, y, options);
  return y;
}

void firBank(Stream &stream, const View &x, const View &taps, const View &y,
             const FirBankOptions &options) {
  Channels input("firBank", "x", x, options.axis);
  View output = input.matrixOf("y", y, bankResult(input, taps, options.mode));
  for (const View &array : {x, taps})
    dspk::detail::checkApart("firBank", array, y);
  if (y.empty())
    return;
  const View &from = input.matrix();
  View first = output.select(0, 0);
  int64_t count = taps.shape()[1];
  int64_t before = countZerosBefore(input.samples(), count, options.mode);
  auto isFastTogether = [&] {
    View one =
        dspk::detail::reinterpret(taps, realType(y.type()), {count, 1}, {});
    double direct = estimateDirect(from, count, first);
    double apart = std::min(direct + costOfLaunch(stream.device()),
                            estimatePacked({from, one, first, {before, 0}}));
    bool fillsTiles = stream.device().info().vectorLanes == 1 ||
                      (taps.shape()[0] % kBankTile == 0 &&
                       realType(y.type()) == ElementType::F32);
    return direct * (fillsTiles ? 1 : kPartialBank) < apart;
  };
  if (suitsDirect(from, taps, output) && isFastTogether() &&
      !isTooLong(from, count, y) &&
      !needsDouble(stream, from, taps, output, before, FirMethod::Direct))
    return kernels::firBank(stream, asRealChannels(from),
                            WithPrecision(stream, taps, y.type()),
                            asRealChannels(output), before,
                            countZerosAfter(from, count, output, before));
  for (int64_t f = 0; f < taps.shape()[0]; ++f)
    filterChannels(stream, from, taps.select(0, f), output.select(0, f), before,
                   FirMethod::Direct);
}

Array firBank(Stream &stream, const View &x, const View &taps,
              const FirBankOptions &options) {
  Channels input("firBank", "x", x, options.axis);
  Array y = input.allocate(stream, bankResult(input, taps, options.mode));
  firBank(stream, x, taps, y, options);
  return y;
}

} // namespace dspk::signal
