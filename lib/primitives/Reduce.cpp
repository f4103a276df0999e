#include "dspk/Reduce.h"

#include "dspk/Elementwise.h"
#include "extremes.dspk.h"
#include "lib/primitives/Folding.h"
#include "lib/primitives/Rows.h"
#include "lib/support/Arrange.h"
#include "lib/support/Transfers.h"
#include "moments.dspk.h"
#include "runtime/device/Geometry.h"
#include "sums.dspk.h"

#include <cmath>
#include <utility>

namespace dspk::primitives {

using namespace detail;
using dspk::detail::reinterpret;

namespace {

/// What is reduced, and how many elements each result has.
struct Slices {
  View x;
  AxisSet axes;
  int64_t count = 1;
  bool skipNan = false;
};

Slices slicesOf(const View &x, const ReduceOptions &options) {
  if (isComplex(x.type()))
    reject("reduce: 'x' is {}, but must be real", toString(x.type()));
  Slices slices{.x = x, .skipNan = options.skipNan && !isInteger(x.type())};
  for (int64_t axis :
       options.axes.value_or(Dims{static_cast<int64_t>(options.axis)})) {
    dspk::detail::checkAxis("reduce", x, axis);
    if (slices.axes[axis])
      reject("reduce: axis {} is named twice", axis);
    slices.axes.set(axis);
    slices.count *= x.shape()[axis];
  }
  return slices;
}

Dims keptOf(const Dims &dims, AxisSet axes) {
  Dims kept;
  for (size_t axis = 0; axis < dims.size(); ++axis)
    if (!axes[axis])
      kept.push_back(dims[axis]);
  return kept;
}

/// Dense, with its axes in memory as those of `x` are.
Array allocateResults(Stream &stream, ElementType type, const Slices &slices) {
  Dims shape = keptOf(slices.x.shape(), slices.axes), strides = shape;
  int64_t stride = 1;
  for (int64_t axis :
       dspk::detail::axesByStride(keptOf(slices.x.strides(), slices.axes))) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return {stream, type, shape, strides};
}

/// A dense array in the order of its memory.
View flat(const View &dense) {
  return reinterpret(dense, dense.type(), {dense.elementCount()}, {1});
}

/// Copies results from the order in which allocateResults() has them.
void copyFromFlat(Stream &stream, const View &values, const View &model,
                  const View &y) {
  dspk::detail::copyStrided(
      stream, reinterpret(values, y.type(), model.shape(), model.strides()), y);
}

void sumReals(Stream &stream, const Slices &slices, double divisor,
              const View &y) {
  auto launch = [&](const Pass &pass) {
    kernels::sumReals(stream, pass.x, pass.y, pass.way, pass.units,
                      pass.isFirst && slices.skipNan,
                      pass.isLast ? divisor : 1);
  };
  foldAxes(stream, {y.type(), 1, std::ref(launch)}, slices.x, slices.axes, y);
}

/// `y` has 64 bits.
void sumIntegers(Stream &stream, const Slices &slices, const View &y) {
  auto launch = [&](const Pass &pass) {
    (sizeOf(pass.x.type()) <= 2 ? kernels::sumNarrow : kernels::sumWide)(
        stream, asWords(pass.x), pass.y, pass.way, pass.units,
        flipOf(pass.x.type()));
  };
  foldAxes(stream, {ElementType::I64, 1, std::ref(launch)}, slices.x,
           slices.axes, asWords(y));
}

void findSums(Stream &stream, const Slices &slices, const View &y) {
  if (!isInteger(y.type()))
    return sumReals(stream, slices, 1, y);
  if (sizeOf(y.type()) == 8)
    return sumIntegers(stream, slices, y);
  Array wide = allocateResults(stream, ElementType::I64, slices);
  sumIntegers(stream, slices, wide);
  copyFromFlat(stream, arrays::convert(stream, flat(wide), y.type()), wide, y);
}

/// The squares that a core adds in a chain. More leave fewer partial results,
/// but lose the smallest to rounding.
constexpr int64_t kLongestSquares = 2048;

/// A chunk's centre is the mean of one part in so many. A smaller part is less
/// to read twice, and lets more bits cancel: four at most with this.
constexpr int64_t kSampledShare = 16;

/// The `wanted` of moments.mlir.
enum class Moment : uint8_t { State, Count, Mean, Variance, Deviation };

/// Integers of any type as F64.
Array toDoubles(Stream &stream, const View &x) {
  Array dense(stream, x.type(), x.shape(), dspk::detail::denseStridesLike(x));
  stream.copy(x, dense);
  return arrays::convert(stream, flat(dense), ElementType::F64);
}

void findMoments(Stream &stream, Slices slices, Moment moment, double ddof,
                 const View &y) {
  Array converted;
  if (const View x = slices.x; isInteger(x.type()) && sizeOf(x.type()) != 2) {
    converted = toDoubles(stream, x);
    slices.x = reinterpret(converted, ElementType::F64, x.shape(),
                           dspk::detail::denseStridesLike(x));
  }
  auto withFields = [](const View &first, int64_t fields, int64_t distance) {
    const Dims &shape = first.shape(), &strides = first.strides();
    return reinterpret(first, first.type(),
                       {fields, shape[0], shape[1], shape[2]},
                       {distance, strides[0], strides[1], strides[2]});
  };
  // A sample may have too few numbers if NaN is skipped.
  auto sampledOf = [&](const Pass &pass) {
    int64_t chunk = std::min(pass.units * kFoldUnit, pass.x.shape()[2]);
    return slices.skipNan && moment > Moment::Mean
               ? chunk
               : ceilDiv(chunk, kSampledShare);
  };
  constexpr int64_t kFields = 4;
  auto launch = [&](const Pass &pass) {
    View out = withFields(pass.y, pass.isLast ? 1 : kFields, pass.yField);
    auto wanted = static_cast<int64_t>(pass.isLast ? moment : Moment::State);
    if (!pass.isFirst)
      kernels::mergeMoments(stream, withFields(pass.x, kFields, pass.xField),
                            out, pass.way, pass.units, wanted, slices.skipNan,
                            ddof);
    else if (isInteger(pass.x.type()))
      kernels::integerMoments(stream, asWords(pass.x), out, pass.way,
                              pass.units, wanted, ddof, flipOf(pass.x.type()));
    else
      kernels::realMoments(stream, pass.x, out, pass.way, pass.units,
                           sampledOf(pass), wanted, slices.skipNan, ddof);
  };
  foldAxes(stream, {y.type(), kFields, std::ref(launch), kLongestSquares},
           slices.x, slices.axes, y);
}

void findMeans(Stream &stream, const Slices &slices, const View &y) {
  auto count = static_cast<double>(slices.count);
  ElementType type = slices.x.type();
  if (!isInteger(type) && !slices.skipNan)
    return sumReals(stream, slices, count, y);
  // A sum of the widest integers might wrap.
  if (!isInteger(type) || sizeOf(type) == 8)
    return findMoments(stream, slices, Moment::Mean, 0, y);
  Array sums = allocateResults(stream, ElementType::I64, slices);
  sumIntegers(stream, slices, sums);
  if (y.strides() == sums.view().strides())
    return kernels::divideSums(stream, flat(sums), flat(y), count);
  Array means(stream, y.type(), {y.elementCount()});
  kernels::divideSums(stream, flat(sums), means, count);
  copyFromFlat(stream, means, sums, y);
}

/// Finds the extremes, or with `locates` their positions.
void findExtremes(Stream &stream, const Slices &slices, bool largest,
                  bool locates, const View &y) {
  View x = signedOrReal(slices.x);
  bool integers = isInteger(x.type()), skips = slices.skipNan;
  int64_t flip = flipOf(slices.x.type()) ^ (largest ? 0 : -1);
  auto launch = [&](const Pass &pass) {
    if (integers)
      kernels::integerExtremes(stream, pass.x, pass.y, pass.way, pass.units,
                               flip);
    else
      kernels::realExtremes(stream, pass.x, pass.y, pass.way, pass.units, skips,
                            flip);
  };
  Fold fold{x.type(), 1, std::ref(launch)};
  if (!locates)
    return foldAxes(stream, fold, x, slices.axes, signedOrReal(y));

  auto locate = [&](const Search &search) {
    const auto &[rows, at, way, partials, perSpan, span] = search;
    if (!partials)
      return integers
                 ? kernels::locateIntegers(stream, rows, at, way, flip)
                 : kernels::locateReals(stream, rows, at, way, skips, flip);
    View all = rows.insertAxis(3), extremes = partials->insertAxis(3);
    if (integers)
      kernels::locateIntegersInSpan(stream, all, extremes, at, perSpan, span,
                                    flip);
    else
      kernels::locateRealsInSpan(stream, all, extremes, at, perSpan, span,
                                 skips, flip);
  };
  searchAxes(stream, fold, x, slices.axes, y, std::ref(locate));
}

ElementType resultType(Reduction reduction, ElementType type, bool wideSums) {
  using enum Reduction;
  if (reduction < Sum || reduction > ArgMax)
    reject("reduce: {} is not a reduction", static_cast<int>(reduction));
  if (reduction >= ArgMin)
    return ElementType::I64;
  if (reduction >= Min || !isInteger(type))
    return type;
  if (reduction != Sum)
    return ElementType::F64;
  if (sizeOf(type) > 2 && !wideSums)
    return type;
  return flipOf(type) != 0 ? ElementType::U64 : ElementType::I64;
}

void reduceSlices(Stream &stream, Reduction reduction, const Slices &slices,
                  double ddof, const View &y) {
  using enum Reduction;
  if (reduction >= Min && slices.count == 0)
    reject("reduce: an empty axis has no least or largest element");
  if (y.empty())
    return;
  if (slices.count == 0) {
    if (reduction == Sum)
      return stream.zero(y);
    Array zero = dspk::detail::zeros(stream, y.type(), {});
    Dims repeats = std::vector<int64_t>(y.rank());
    Slices zeros{.x = reinterpret(zero, y.type(), y.shape(), repeats)};
    return sumReals(stream, zeros, /*divisor=*/NAN, y);
  }
  switch (reduction) {
  case Sum:
    return findSums(stream, slices, y);
  case Mean:
    return findMeans(stream, slices, y);
  case Variance:
    return findMoments(stream, slices, Moment::Variance, ddof, y);
  case StandardDeviation:
    return findMoments(stream, slices, Moment::Deviation, ddof, y);
  case Min:
  case Max:
  case ArgMin:
  case ArgMax:
    return findExtremes(stream, slices, reduction == Max || reduction == ArgMax,
                        reduction >= ArgMin, y);
  }
}

/// Waits, and gives the least element of an array of floats or I64, or NaN.
double readLeast(Stream &stream, const View &array) {
  Array least;
  if (array.elementCount() > 1) {
    least = Array(stream, array.type(), {});
    findExtremes(stream, {array, AxisSet().set()}, /*largest=*/false,
                 /*locates=*/false, least);
  }
  const View &one = array.elementCount() > 1 ? least.view() : array;
  return isInteger(one.type())
             ? static_cast<double>(
                   dspk::detail::download<int64_t>(stream, one)[0])
             : dspk::detail::downloadReals(stream, one)[0];
}

} // namespace

void reduce(Stream &stream, Reduction reduction, const View &x, const View &y,
            const ReduceOptions &options) {
  Slices slices = slicesOf(x, options);
  checkArray("reduce", "y", y,
             resultType(reduction, x.type(), options.wideSums),
             keptOf(x.shape(), slices.axes));
  reduceSlices(stream, reduction, slices, options.ddof, y);
}

Array reduce(Stream &stream, Reduction reduction, const View &x,
             const ReduceOptions &options) {
  Slices slices = slicesOf(x, options);
  Array y = allocateResults(
      stream, resultType(reduction, x.type(), options.wideSums), slices);
  reduceSlices(stream, reduction, slices, options.ddof, y);
  return y;
}

bool lacksNumbers(Stream &stream, Reduction reduction, const View &x,
                  const View &y, const ReduceOptions &options) {
  using enum Reduction;
  Slices slices = slicesOf(x, options);
  if (reduction == Sum || y.empty())
    return false;
  bool isSpread = reduction == Variance || reduction == StandardDeviation;
  double tooFew = isSpread ? options.ddof : 0;
  if (static_cast<double>(slices.count) <= tooFew)
    return true;
  if (!slices.skipNan)
    return false;
  double least = readLeast(stream, y);
  if (reduction >= ArgMin)
    return least < 0;
  if (reduction >= Min || !std::isnan(least))
    return std::isnan(least);
  // Infinities give NaN too.
  Array counts = allocateResults(stream, x.type(), slices);
  findMoments(stream, slices, Moment::Count, 0, counts);
  return readLeast(stream, counts) <= tooFew;
}

} // namespace dspk::primitives
