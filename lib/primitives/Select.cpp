#include "dspk/Select.h"

#include "dspk/Plan.h"
#include "dspk/Reduce.h"
#include "lib/primitives/Rows.h"
#include "select.dspk.h"

#include <cmath>

namespace dspk::primitives {

using namespace detail;

namespace {

/// These are fixed by the scratch arrays of select.mlir.
constexpr int64_t kLongestShortRow = 1024;
constexpr int64_t kDigitBits = 11;
constexpr int64_t kTallies = (1 << kDigitBits) + 2;

constexpr int64_t kSamples = 2048, kColumns = 509;

/// The standard deviations that a bracket, and the room of a column, allow for.
/// More makes it rarer that a whole row is bisected, and keeps more keys.
constexpr double kBracketDeviations = 4.5, kRoomDeviations = 5.5;
/// A shorter row gains nothing by a sample, and a longer one's counts and
/// bracket grow too large for a team.
constexpr int64_t kShortestSampledRow = 2 * kSamples,
                  kLongestSampledRow = 1 << 22;
/// What a row costs by a bracket, beside its share of the passes by digits,
/// once there are rows for all units.
constexpr double kBracketCost = 0.4;

/// Long rows that are selected together, each with 16 KiB of tallies. More take
/// fewer launches.
constexpr int64_t kRowsAtOnce = 4096;

/// How a result is made of the elements of a rank and the next. With all but
/// the first, any NaN in the row is the result.
enum class Blend : int64_t {
  RankOnly,
  Lower,
  Mean,
  /// By `weight` of the gap, from the lower or from the higher.
  Upward,
  Downward,
};

struct Statistic {
  int64_t rank;
  Blend blend;
  double weight = 0;
};

Statistic medianOf(int64_t length, bool lower = false) {
  return {(length - 1) / 2,
          lower || length % 2 == 1 ? Blend::Lower : Blend::Mean};
}

Statistic quantileOf(int64_t length, double fraction, QuantileMethod method) {
  double position = static_cast<double>(length - 1) * fraction;
  auto rank = static_cast<int64_t>(position);
  double excess = position - static_cast<double>(rank);
  auto between = [&](double weight) {
    return weight < 0.5 ? Statistic{rank, Blend::Upward, weight}
                        : Statistic{rank, Blend::Downward, 1 - weight};
  };
  switch (method) {
  case QuantileMethod::Linear:
    return between(excess);
  case QuantileMethod::Lower:
    return {rank, Blend::Lower};
  case QuantileMethod::Higher:
    return {rank + (excess > 0), Blend::Lower};
  case QuantileMethod::Midpoint:
    return between(excess > 0 ? 0.5 : 0);
  case QuantileMethod::Nearest:
    return {rank + (excess > 0.5 || (excess == 0.5 && rank % 2 == 1)),
            Blend::Lower};
  }
  reject("quantiles: {} is not a method", static_cast<int>(method));
}

/// What is ordered: the elements of some rows, or their distances from
/// `centres`, which are pairs as in select.mlir, and zero by default.
struct Population {
  View rows;
  bool absolute = false;
  std::optional<View> centres;
};

void narrowByDigits(Stream &stream, const View &rows, const View &centres,
                    bool absolute, Statistic statistic, const View &y) {
  int64_t count = rows.shape()[0];
  Chunks chunks = cutRowsForCounting(stream.device(), rows);
  Array ranges(stream, ElementType::I64, {count, 2});
  Array tallies(stream, ElementType::I64, {count, kTallies});
  stream.zero(ranges);
  stream.zero(tallies);
  for (auto shift = static_cast<int64_t>(8 * sizeOf(y.type())); shift > 0;) {
    shift = std::max<int64_t>(shift - kDigitBits, 0);
    kernels::tallyDigits(stream, rows, centres, ranges, tallies, absolute,
                         shift, chunks.units);
    kernels::narrowRanges(stream, ranges, tallies, y, shift,
                          static_cast<int64_t>(statistic.blend), statistic.rank,
                          statistic.weight);
  }
}

void selectByDigits(Stream &stream, const View &rows, const View &centres,
                    bool absolute, Statistic statistic, const View &y) {
  for (int64_t first = 0; first < y.shape()[0]; first += kRowsAtOnce) {
    int64_t end = std::min(first + kRowsAtOnce, y.shape()[0]);
    narrowByDigits(stream, rows.slice(0, first, end),
                   centres.empty() ? centres : centres.slice(0, first, end),
                   absolute, statistic, y.slice(0, first, end));
  }
}

/// The samples under a rank are binomial, as are a column's keys in the
/// bracket.
void selectByBracket(Stream &stream, const View &rows, const View &centres,
                     bool absolute, Statistic statistic, const View &y) {
  auto length = static_cast<double>(rows.shape()[1]);
  double share = (static_cast<double>(statistic.rank) + 1) / (length + 1);
  double reach =
      kBracketDeviations * (std::sqrt(kSamples * share * (1 - share)) + 1);
  double kept = length / kColumns * 2 * reach / kSamples;
  kernels::selectBracketed(
      stream, rows, centres, y, absolute, statistic.rank,
      static_cast<int64_t>(statistic.blend),
      std::llround(kSamples * share - reach),
      std::llround(kSamples * share + reach),
      std::llround(kept + kRoomDeviations *
                              std::sqrt(kept + kept * kept / (2 * reach))) +
          4,
      statistic.weight);
}

/// `results` is a vector, or a matrix with room for each result as a pair.
void select(Stream &stream, const Population &population, Statistic statistic,
            const View &results) {
  const View &rows = population.rows;
  if (results.empty())
    return;
  View y = results.rank() == 1 ? results.insertAxis(1) : results;
  // The mean of nothing is the NaN that is wanted.
  if (rows.empty())
    return reduce(stream, Reduction::Mean, rows, y.select(1, 0), {.axis = 1});
  View centres = population.centres.value_or(
      View(rows.address(), rows.type(), {0, 2}, {}, rows.device()));
  if (rows.shape()[1] <= kLongestShortRow)
    return kernels::selectShort(
        stream, rows, centres, y, population.absolute, statistic.rank,
        static_cast<int64_t>(statistic.blend), statistic.weight);
  if (rows.shape()[1] < kShortestSampledRow ||
      rows.shape()[1] > kLongestSampledRow)
    return selectByDigits(stream, rows, centres, population.absolute, statistic,
                          y);

  auto runWith = [&](auto selector) {
    return [&, selector](Stream &on, std::span<const View> arrays) {
      selector(on, arrays[0], arrays[1], population.absolute, statistic,
               arrays[2]);
    };
  };
  auto busy = static_cast<double>(rows.shape()[0]) /
              static_cast<double>(dspk::detail::countWorkers(stream.device()));
  Plan plans[] = {
      {"digits",
       1,
       {kernels::tallyDigitsKernel(), kernels::narrowRangesKernel()},
       runWith(selectByDigits)},
      {"bracket",
       kBracketCost / std::min(busy, 1.0),
       {kernels::selectBracketedKernel()},
       runWith(selectByBracket)}};
  runBestPlan(
      stream,
      {"select", {{rows, Access::In}, {centres, Access::In}, {y, Access::Out}}},
      plans);
}

RowMajor realRows(Stream &stream, std::string_view call, const View &x,
                  size_t axis) {
  checkType(call, "x", x, {ElementType::F32, ElementType::F64});
  return {stream, rowsOf(call, "x", x, axis)};
}

} // namespace

Array kthValue(Stream &stream, const View &x, int64_t k,
               const SelectOptions &options) {
  RowMajor rows = realRows(stream, "kthValue", x, options.axis);
  int64_t length = rows.view().shape()[1];
  if (k < 0 || k >= length)
    reject("kthValue: k = {} is out of range for an axis of {}", k, length);
  Array y(stream, x.type(), shapeWithout(x, options.axis));
  select(stream, {rows.view(), options.absolute}, {k, Blend::RankOnly},
         asVector(y));
  return y;
}

Array median(Stream &stream, const View &x, const SelectOptions &options) {
  RowMajor rows = realRows(stream, "median", x, options.axis);
  Array y(stream, x.type(), shapeWithout(x, options.axis));
  select(stream, {rows.view(), options.absolute},
         medianOf(rows.view().shape()[1]), asVector(y));
  return y;
}

Array medianAbsoluteDeviation(Stream &stream, const View &x, size_t axis) {
  RowMajor rows = realRows(stream, "medianAbsoluteDeviation", x, axis);
  Array medians(stream, x.type(), {rows.view().shape()[0], 2});
  select(stream, {rows.view()}, medianOf(rows.view().shape()[1]), medians);
  Array y(stream, x.type(), shapeWithout(x, axis));
  select(stream, {rows.view(), /*absolute=*/true, medians.view()},
         medianOf(rows.view().shape()[1]), asVector(y));
  return y;
}

Array quantiles(Stream &stream, const View &x,
                std::span<const double> fractions, QuantileMethod method,
                const SelectOptions &options) {
  for (double fraction : fractions)
    if (std::isnan(fraction) || fraction < 0 || fraction > 1)
      reject("quantiles: {} is not in the range [0, 1]", fraction);
  RowMajor rows = realRows(stream, "quantiles", x, options.axis);
  Dims shape = {std::ssize(fractions)};
  for (int64_t length : shapeWithout(x, options.axis))
    shape.push_back(length);
  Array y(stream, x.type(), shape);
  int64_t index = 0;
  for (double fraction : fractions)
    select(stream, {rows.view(), options.absolute},
           quantileOf(rows.view().shape()[1], fraction, method),
           asVector(y.view().select(0, index++)));
  return y;
}

void subtractMedian(Stream &stream, const View &x, const View &y,
                    const SubtractMedianOptions &options) {
  checkArray("subtractMedian", "y", y, x.type(), x.shape());
  RowMajor dense = realRows(stream, "subtractMedian", x, options.axis);
  if (x.empty())
    return;
  View rows = rowsOf("subtractMedian", "x", x, options.axis);
  View rests = rowsOf("subtractMedian", "y", y, options.axis);
  int64_t length = rows.shape()[1];
  Statistic statistic = medianOf(length, options.lower);
  bool columns = isColumnMajor(rests);
  if (length <= kLongestShortRow && !columns)
    return kernels::subtractMedian(stream, dense.view(), rests,
                                   static_cast<int64_t>(statistic.blend));

  Array medians(stream, x.type(), {rows.shape()[0], 2});
  select(stream, {dense.view()}, statistic, medians);
  View repeated = medians.view().insertAxis(1, length);
  if (columns)
    kernels::subtractPairs(stream, rows.transpose(), repeated.transpose(),
                           rests.transpose());
  else
    kernels::subtractPairs(stream, dense.view(), repeated, rests);
}

} // namespace dspk::primitives
