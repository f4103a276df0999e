// Choosing how to compute a convolution of any rank.

#include "lib/signal/Convolution.h"
#include "dspk/Elementwise.h"

#include "convolve.dspk.h"
#include "dspk/Reduce.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Samples.h"
#include "lib/signal/Tiles.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <ranges>
#include <utility>

namespace dspk::signal::detail {
namespace {

using dspk::detail::axesByStride;
using dspk::detail::realType;
using dspk::detail::reinterpret;

/// Transforms in F64 are off by far less than a half while the product of the
/// two arrays' norms is below this.
constexpr double kLargestExactNorms = 0x1p46;

/// What it costs to look at each number before it is transformed, and the
/// launches that the wait is worth.
constexpr double kInspectionCost = 50, kInspectionLaunches = 8;

/// No transform beats a direct sum of so few taps, so none is estimated.
constexpr int64_t kFewTaps = 16;

/// So many rows are probed for an offset that the taps cancel.
constexpr int64_t kProbedRows = 16;

/// `array` on the stream's device: itself, or else a copy.
class Placed {
public:
  Placed(Stream &stream, const View &array) : result(array) {
    if (array.device() != stream.device())
      result = storage = Array::copyOf(stream, array);
  }
  /// The same, row-major and as `type`.
  Placed(Stream &stream, const View &array, ElementType type)
      : Placed(stream, array) {
    if (result.type() == type && result.isContiguous())
      return;
    Array dense(stream, type, array.shape());
    copyNumbers(stream, result, dense);
    result = storage = std::move(dense);
  }
  const View &view() const { return result; }

private:
  Array storage;
  View result;
};

View flatten(const View &dense) {
  return dense.reshape({dense.elementCount()});
}

/// The axes along which both inputs are long, so that neither is only repeated.
std::vector<size_t> findLongAxes(const Convolution &whole) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < whole.y.rank(); ++axis)
    if (whole.reach(axis) > 1 && whole.x.shape()[axis] > 1)
      axes.push_back(axis);
  return axes;
}

bool canSumDirectly(const Convolution &whole) {
  auto isLong = [](int64_t length) { return length > 1; };
  return whole.paired.none() &&
         std::cmp_less_equal(std::ranges::count_if(whole.taps.shape(), isLong),
                             kMostDirectAxes);
}

/// An array as [T, C], with the channels' axes in `order` from the fastest. It
/// is a dense copy unless those are evenly spaced.
class Matrix {
public:
  Matrix(Stream &stream, const View &array, size_t axis, const Dims &order,
         ElementType copyType)
      : unfolded(array) {
    std::optional<int64_t> step;
    int64_t length = array.shape()[axis], count = 1;
    bool isEven = true;
    Dims strides = array.shape();
    strides[axis] = 1;
    for (int64_t other : order) {
      if (std::cmp_equal(other, axis) || array.shape()[other] == 1)
        continue;
      step = step.value_or(array.strides()[other]);
      isEven &= array.strides()[other] == *step * count;
      strides[other] =
          length * std::exchange(count, count * array.shape()[other]);
    }
    if (!isEven) {
      unfolded = storage = Array(stream, copyType, array.shape(), strides);
      step = length;
    }
    matrix = reinterpret(unfolded, unfolded.type(), {length, count},
                         {unfolded.strides()[axis], step.value_or(1)});
  }
  bool isCopy() const { return !storage.view().empty(); }

  View matrix;
  /// The same memory, in the array's shape.
  View unfolded;

private:
  Array storage;
};

std::optional<Mode> findMode(const Convolution &whole, size_t axis) {
  int64_t samples = whole.x.shape()[axis], taps = whole.reach(axis);
  for (Mode mode : {Mode::Full, Mode::Valid, Mode::Same, Mode::Causal})
    if (whole.before[axis] == countZerosBefore(samples, taps, mode) &&
        whole.y.shape()[axis] == firLength(samples, taps, mode))
      return mode;
  return std::nullopt;
}

/// Leaves a convolution along one axis to the filters of channels, if they can
/// take it. The taps may lie on the host.
bool tryAsChannels(Stream &stream, Convolution whole, size_t axis,
                   FirMethod method) {
  // An axis of one sample only picks among the taps.
  for (size_t other = 0; other < whole.y.rank(); ++other)
    if (other != axis && whole.reach(other) > 1) {
      int64_t first = whole.reach(other) - 1 - whole.before[other];
      whole.taps =
          whole.taps.slice(other, first, first + whole.y.shape()[other]);
    }
  bool isShared = whole.taps.elementCount() == whole.taps.shape()[axis];
  std::optional<Mode> mode = findMode(whole, axis);
  if (isInteger(whole.taps.type()) ||
      (!isShared && (!mode || method == FirMethod::Direct)))
    return false;

  Dims order = axesByStride(whole.y.strides());
  auto read = [&](const View &array) {
    Matrix result(stream, array, axis, order,
                  withPrecision(array.type(), whole.y.type()));
    if (result.isCopy())
      arrange(stream, Placed(stream, array).view(), result.unfolded);
    return result;
  };
  auto forEveryChannel = [&](const View &array) {
    Dims shape = whole.y.shape();
    shape[axis] = array.shape()[axis];
    return broadcast(array, shape);
  };
  Matrix x = read(forEveryChannel(whole.x));
  Matrix taps = read(isShared ? whole.taps : forEveryChannel(whole.taps));
  Matrix y(stream, whole.y, axis, order, whole.y.type());
  WithPrecision samples(stream, x.matrix, whole.y.type());
  std::optional<WithPrecision> widened;
  View weights =
      realType(taps.matrix.type()) == realType(whole.y.type())
          ? taps.matrix
          : widened.emplace(stream, taps.matrix, whole.y.type()).view();
  if (isShared)
    filterChannels(stream, samples, weights.select(1, 0), y.matrix,
                   whole.before[axis], method);
  else
    convolve(stream, samples, weights, y.matrix,
             {.mode = mode.value_or(Mode::Full)});
  if (y.isCopy())
    arrange(stream, y.unfolded, whole.y);
  return true;
}

/// The largest magnitude of a real array, or NaN. This waits.
double findPeak(Stream &stream, const View &array) {
  Placed dense(stream, array, array.type());
  View numbers = flatten(dense.view());
  if (isComplex(numbers.type()))
    numbers = flatten(dspk::detail::asParts(numbers));
  Array ends(stream, numbers.type(), {2});
  primitives::reduce(stream, primitives::Reduction::Min, numbers,
                     ends.view().select(0, 0));
  primitives::reduce(stream, primitives::Reduction::Max, numbers,
                     ends.view().select(0, 1));
  auto peakOf = [](const auto &values) {
    return std::max(std::abs(static_cast<double>(values[0])),
                    std::abs(static_cast<double>(values[1])));
  };
  return isInteger(numbers.type())
             ? peakOf(dspk::detail::download<int64_t>(stream, ends))
             : peakOf(dspk::detail::downloadReals(stream, ends));
}

bool repaysInspection(const Convolution &whole) {
  return estimatePacked(whole) >
         estimateTransforms(whole) + kInspectionCost * countNumbers(whole.x) +
             kInspectionLaunches * costOfLaunch(whole.y.device());
}

bool isFinite(Stream &stream, const View &array) {
  return isInteger(array.type()) || std::isfinite(findPeak(stream, array));
}

/// Whether I64 arrays come out of transforms exact.
bool isSmall(Stream &stream, const Convolution &whole) {
  return findPeak(stream, whole.x) * findPeak(stream, whole.taps) *
             std::sqrt(countNumbers(whole.x) * countNumbers(whole.taps)) <
         kLargestExactNorms;
}

void convolveAsFloats(Stream &stream, std::string_view call,
                      const Convolution &whole) {
  auto asFloats = [&](const View &array) {
    return arrays::convert(stream,
                           flatten(Placed(stream, array, array.type()).view()),
                           ElementType::F64);
  };
  Array x = asFloats(whole.x), taps = asFloats(whole.taps);
  Array sums(stream, ElementType::F64, whole.y.shape()),
      rounded(stream, ElementType::I64, whole.y.shape());
  convolveFastest(stream, call,
                  {x.view().reshape(whole.x.shape()),
                   taps.view().reshape(whole.taps.shape()), sums, whole.before,
                   whole.paired},
                  FirMethod::Auto, Spread::Free);
  kernels::roundToIntegers(stream, flatten(sums), flatten(rounded));
  copyNumbers(stream, rounded, whole.y);
}

/// Whether the taps, if they are on the host, cancel an offset of `x`.
bool cancels(Stream &stream, const Convolution &whole, bool isDirect) {
  if (!whole.taps.device().isCpu() || whole.paired.any())
    return false;
  Dims order = axesByStride(whole.x.strides());
  auto isLong = [&](int64_t axis) { return whole.x.shape()[axis] > 1; };
  Dims shape = {1, 1}, strides = {0, 0};
  if (auto axes = order | std::views::filter(isLong); !axes.empty()) {
    shape[0] = whole.x.shape()[axes.front()];
    strides[0] = whole.x.strides()[axes.front()];
    if (int64_t rows = whole.x.shape()[axes.back()];
        axes.back() != axes.front()) {
      shape[1] = std::min(rows, kProbedRows);
      strides[1] = rows / shape[1] * whole.x.strides()[axes.back()];
    }
  }
  Stream host = Device::cpu().defaultStream();
  Placed taps(host, whole.taps,
              withPrecision(whole.taps.type(), whole.y.type()));
  // Along an axis without zeros, the ends show no step that would hide it.
  bool isValid =
      std::ranges::count(whole.before, 0) == std::ssize(whole.before);
  return cancelsOffset(stream,
                       reinterpret(whole.x, whole.x.type(), shape, strides),
                       flatten(taps.view()).insertAxis(0),
                       isValid ? Mode::Valid : Mode::Full, isDirect);
}

/// Each plan has the operands x, taps and y.
void convolveInAnyRank(Stream &stream, const Convolution &whole,
                       bool mayBeDirect, bool mayTransform) {
  bool isLong = whole.taps.elementCount() > kLongestSingleSum;
  ElementType precision = whole.y.type();
  if (realType(precision) == ElementType::F32 && !isInteger(precision)) {
    mayBeDirect &= !isLong || !mayTransform;
    if ((mayBeDirect && isLong) || cancels(stream, whole, mayBeDirect))
      precision = ElementType::F64;
  }
  Placed taps(stream, whole.taps,
              isInteger(precision)
                  ? precision
                  : withPrecision(whole.taps.type(), precision));
  Convolution placed = whole;
  placed.taps = taps.view();
  auto planFor = [&](std::string name, double estimate, Kernel kernel,
                     auto compute) {
    return Plan{std::move(name),
                estimate,
                {std::move(kernel)},
                [&, compute](Stream &on, std::span<const View> arrays) {
                  compute(on, {arrays[0], arrays[1], arrays[2], whole.before,
                               whole.paired});
                }};
  };
  std::vector<Plan> plans;
  if (mayBeDirect)
    plans.push_back(planFor("packed", estimatePacked(placed),
                            kernels::convolveRealsKernel(), convolvePacked));
  if (mayTransform)
    plans.push_back(planFor("transforms", estimateTransforms(placed),
                            kernels::multiplySpectraKernel(),
                            convolveByTransforms));
  runPromisingPlan(
      stream,
      {"convolve", {{placed.x}, {placed.taps}, {placed.y, Access::Out}}},
      std::move(plans));
}

} // namespace

Dims Convolution::paddedShape() const {
  Dims shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t outputs = y.shape()[axis];
    shape[axis] = std::max({shape[axis] + before[axis], outputs,
                            outputs + reach(axis) - 1 - before[axis]});
  }
  return shape;
}

Convolution Convolution::restrictTo(const Dims &first, const View &part) const {
  Convolution result = {x, taps, part, before, paired};
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    int64_t begin = first[axis] - before[axis], length = x.shape()[axis];
    int64_t end = begin + part.shape()[axis] + reach(axis) - 1;
    result.x = result.x.slice(axis, std::clamp<int64_t>(begin, 0, length),
                              std::clamp<int64_t>(end, 0, length));
    if (paired[axis])
      result.taps = result.taps.slice(axis, begin, end);
    result.before[axis] = std::max<int64_t>(-begin, 0);
  }
  return result;
}

void copyNumbers(Stream &stream, const View &from, const View &to) {
  auto asBits = [](const View &array) {
    return array.type() == ElementType::I64
               ? reinterpret(array, ElementType::C64, array.shape(),
                             array.strides())
               : array;
  };
  arrange(stream, asBits(from), asBits(to));
}

void confineTaps(Stream &stream, const Convolution &convolution) {
  const View &y = convolution.y;
  int64_t count = y.shape()[0];
  int64_t head = std::clamp<int64_t>(convolution.before[0], 0, count);
  int64_t tail = std::clamp(convolution.before[0] + convolution.x.shape()[0] -
                                convolution.reach(0) + 1,
                            head, count);
  for (auto [begin, end] : {std::pair(int64_t{0}, head), {tail, count}}) {
    if (begin == end)
      continue;
    Convolution part = convolution.restrictTo({begin}, y.slice(0, begin, end));
    kernels::confineTaps(stream, Placed(stream, part.x, y.type()).view(),
                         Placed(stream, part.taps, y.type()).view(), part.y,
                         part.before[0]);
  }
}

void convolveFastest(Stream &stream, std::string_view call,
                     const Convolution &convolution, FirMethod method,
                     Spread spread) {
  Placed x(stream, convolution.x);
  Convolution whole = convolution;
  whole.x = x.view();
  whole = whole.restrictTo(repeated(whole.y.rank(), 0), whole.y);
  bool mayBeDirect = canSumDirectly(whole), isExact = isInteger(whole.y.type());
  if (method == FirMethod::Auto && mayBeDirect &&
      whole.taps.elementCount() <= kFewTaps)
    method = FirMethod::Direct;
  if (method != FirMethod::Direct && (isExact || spread == Spread::Confined)) {
    bool isWorthIt = !mayBeDirect || repaysInspection(whole);
    if (isExact && isWorthIt && isSmall(stream, whole))
      return convolveAsFloats(stream, call, whole);
    if (isExact || !isWorthIt || !isFinite(stream, whole.x) ||
        !isFinite(stream, whole.taps))
      method = FirMethod::Direct;
  }
  if (method == FirMethod::Direct && !mayBeDirect)
    dspk::detail::reject(
        "{}: a direct sum takes up to {} axes, and none that is only matched, "
        "but the shapes are {} and {}{}",
        call, kMostDirectAxes, toString(whole.x.shape()),
        toString(whole.taps.shape()),
        isExact ? "; and integers need one if they are too large for transforms"
                : "");

  // With no long axis the outputs are products, which a direct sum leaves
  // exact.
  std::vector<size_t> axes = findLongAxes(whole);
  if (axes.size() == 1 && !isExact &&
      tryAsChannels(stream, whole, axes[0], method))
    return;
  convolveInAnyRank(
      stream, whole, mayBeDirect && (method != FirMethod::Fft || axes.empty()),
      method != FirMethod::Direct && !(mayBeDirect && axes.empty()));
}

} // namespace dspk::signal::detail
