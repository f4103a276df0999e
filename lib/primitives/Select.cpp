#include "dspk/Select.h"

#include "lib/primitives/Rows.h"
#include "lib/primitives/Selection.h"
#include "lib/support/Arrange.h"
#include "select.dspk.h"
#include "select_lanes.dspk.h"

#include <cmath>

namespace dspk::primitives {

using namespace detail;
using dspk::detail::arrange;
using dspk::detail::realType;

namespace {

SelectableRows selectable(Stream &stream, std::string_view call, const View &x,
                          size_t axis) {
  using enum ElementType;
  checkType(call, "x", x, {F32, F64, I16});
  return {stream, rowsOf(call, "x", x, axis)};
}

ElementType resultType(const View &x) {
  return isInteger(x.type()) ? ElementType::F64 : x.type();
}

/// `y` as `type`, which is at least as wide.
Array widened(Stream &stream, Array y, ElementType type) {
  if (y.view().type() == type)
    return y;
  Array wide(stream, type, y.view().shape());
  arrange(stream, y, wide);
  return wide;
}

/// The statistics of each row, in an array of this shape.
Array selected(Stream &stream, const Population &population, const Ranks &ranks,
               const Dims &shape) {
  const View &rows = population.rows;
  Array y(stream, realType(rows.type()), shape);
  select(stream, population, ranks,
         y.view().reshape({1, ranks.table.shape()[1], rows.shape()[0]}));
  return y;
}

/// Each row's median as a pair: [2, R].
Array centresOf(Stream &stream, const View &rows, bool lower = false) {
  Array centres(stream, realType(rows.type()), {2, rows.shape()[0]});
  select(stream, {rows}, {stream.device(), medianOf(rows.shape()[1], lower)},
         centres.view().insertAxis(1));
  return centres;
}

/// F32 holds the elements of I16, but what lies between them needs F64.
Array quantilesOfIntegers(Stream &stream, const Population &population,
                          std::span<const Statistic> statistics,
                          const Dims &shape) {
  std::vector<Statistic> neighbours;
  for (const Statistic &each : statistics)
    neighbours.push_back({each.rank, Blend::Both});
  Dims both = {2, std::ssize(statistics), population.rows.shape()[0]};
  Array pairs(stream, ElementType::F32, both);
  select(stream, population, {stream.device(), ElementType::F32, neighbours},
         pairs);
  Array y(stream, ElementType::F64, shape);
  Ranks ranks(stream.device(), ElementType::F64, statistics);
  kernels::blendNeighbours(
      stream, pairs, ranks.table, y.view().reshape({both[1], both[2]}),
      static_cast<int64_t>(ranks.only.blend), ranks.only.weight);
  return y;
}

} // namespace

Array kthValue(Stream &stream, const View &x, int64_t k,
               const SelectOptions &options) {
  SelectableRows rows = selectable(stream, "kthValue", x, options.axis);
  int64_t length = rows.view().shape()[1];
  if (k < 0 || k >= length)
    reject("kthValue: k = {} is out of range for an axis of {}", k, length);
  if (options.absolute && isInteger(x.type()))
    reject("kthValue: 'absolute' needs floats, but 'x' is {}",
           toString(x.type()));
  Array y = selected(stream, {rows.view(), options.absolute},
                     {stream.device(), {k}}, shapeWithout(x, options.axis));
  if (!isInteger(x.type()))
    return y;
  Array narrow(stream, x.type(), y.view().shape());
  kernels::narrowSelected(stream, asVector(y), asVector(narrow));
  return narrow;
}

Array median(Stream &stream, const View &x, const SelectOptions &options) {
  SelectableRows rows = selectable(stream, "median", x, options.axis);
  constexpr double kHalf = 0.5;
  Ranks ranks = options.skipNan && !isInteger(x.type())
                    ? Ranks(stream, rows.view(), {&kHalf, 1}, std::nullopt)
                    : Ranks(stream.device(), medianOf(rows.view().shape()[1]));
  return widened(stream,
                 selected(stream, {rows.view(), options.absolute}, ranks,
                          shapeWithout(x, options.axis)),
                 resultType(x));
}

Array medianAbsoluteDeviation(Stream &stream, const View &x, size_t axis) {
  SelectableRows rows = selectable(stream, "medianAbsoluteDeviation", x, axis);
  Array centres = centresOf(stream, rows.view());
  return widened(stream,
                 selected(stream,
                          {rows.view(), /*absolute=*/true, centres.view()},
                          {stream.device(), medianOf(rows.view().shape()[1])},
                          shapeWithout(x, axis)),
                 resultType(x));
}

Array quantiles(Stream &stream, const View &x,
                std::span<const double> fractions, QuantileMethod method,
                const SelectOptions &options) {
  for (double fraction : fractions)
    if (std::isnan(fraction) || fraction < 0 || fraction > 1)
      reject("quantiles: {} is not in the range [0, 1]", fraction);
  SelectableRows rows = selectable(stream, "quantiles", x, options.axis);
  Dims shape = {std::ssize(fractions)};
  for (int64_t length : shapeWithout(x, options.axis))
    shape.push_back(length);
  if (fractions.empty())
    return {stream, resultType(x), shape};
  std::vector<Statistic> statistics;
  for (double fraction : fractions)
    statistics.push_back(quantileOf(rows.view().shape()[1], fraction, method));
  Population population = {rows.view(), options.absolute};
  if (isInteger(x.type()) && !x.empty())
    return quantilesOfIntegers(stream, population, statistics, shape);
  Ranks ranks = options.skipNan ? Ranks(stream, rows.view(), fractions, method)
                                : Ranks(stream.device(), x.type(), statistics);
  return widened(stream, selected(stream, population, ranks, shape),
                 resultType(x));
}

void subtractMedian(Stream &stream, const View &x, const View &y,
                    const SubtractMedianOptions &options) {
  SelectableRows dense = selectable(stream, "subtractMedian", x, options.axis);
  checkArray("subtractMedian", "y", y, resultType(x), x.shape());
  if (x.empty())
    return;
  View rows = rowsOf("subtractMedian", "x", x, options.axis);
  View rests = rowsOf("subtractMedian", "y", y, options.axis);
  int64_t length = rows.shape()[1];
  if (length > kLongestLaneRow && length <= kLongestShortRow &&
      !isColumnMajor(rests) && !isInteger(x.type()))
    return kernels::subtractMedian(
        stream, dense.view(), rests,
        static_cast<int64_t>(medianOf(length, options.lower).blend));

  Array centres =
      widened(stream, centresOf(stream, dense.view(), options.lower), y.type());
  bool isAlike = dense.view().type() == x.type() &&
                 isColumnMajor(dense.view()) == isColumnMajor(rests);
  kernels::subtractCentres(stream, isAlike ? dense.view() : rows, centres,
                           rests);
}

} // namespace dspk::primitives
