// A common reference takes a launch for each group, on a slice of the channels.
// Groups that are scattered are first brought together.

#include "dspk/Spatial.h"

#include "dspk/Matmul.h"
#include "dspk/Select.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Groups.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Samples.h"
#include "reference.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <numeric>
#include <set>
#include <utility>

namespace dspk::signal {

using detail::Channels;
using dspk::detail::reject;

static void warnOfZeros(size_t channel) {
  log(dspk::detail::LogLevel::Warning,
      "commonReference: channel {} is alone in its group, so it becomes zeros",
      channel);
}

/// Has `work` take the parts of complex samples as two times.
static void onRealTimes(Stream &stream, const View &x, const View &y,
                        const detail::MatrixWork &work) {
  detail::onRealChannels(stream, x.transpose(), y.transpose(),
                         [&](const View &from, const View &to) {
                           work(from.transpose(), to.transpose());
                         });
}

Referencer::Referencer(Stream stream, const ReferenceOptions &options)
    : stream(std::move(stream)), axis(options.axis),
      statistic(options.statistic) {
  if (statistic < ReferenceStatistic::Average ||
      statistic > ReferenceStatistic::LowerMedian)
    reject("commonReference: {} is not a statistic",
           static_cast<int>(statistic));
  const std::vector<int64_t> &labels = options.groups;
  if (std::optional<size_t> lone = detail::findLoneChannel(labels))
    warnOfZeros(*lone);
  int64_t count = std::ssize(labels);
  std::vector<int32_t> table(2 * count);
  std::span forward = std::span(table).first(count);
  std::iota(forward.begin(), forward.end(), 0);
  auto findEnds = [&] {
    ends.clear();
    for (int64_t i = 1; i <= count; ++i)
      if (i == count || labels[forward[i]] != labels[forward[i - 1]])
        ends.push_back(i);
  };
  findEnds();
  if (ends.size() == std::set(labels.begin(), labels.end()).size())
    return;

  std::ranges::sort(forward, {},
                    [&](int32_t c) { return std::pair(labels[c], c); });
  findEnds();
  for (int32_t i = 0; i < count; ++i)
    table[count + forward[i]] = i;
  order = Array::copyOf(this->stream, View::of(table).reshape({2, count}));
}

void Referencer::subtractInGroups(const View &x, const View &y) {
  ElementType sumType =
      statistic == ReferenceStatistic::Average && detail::hasFloat64(stream)
          ? ElementType::F64
          : x.type();
  auto subtract = [&](int64_t begin, int64_t end) {
    View from = x.slice(1, begin, end), to = y.slice(1, begin, end);
    if (statistic == ReferenceStatistic::Average)
      kernels::subtractAverage(stream, from,
                               detail::noArray(stream.device(), sumType), to,
                               sumType != x.type());
    else
      primitives::subtractMedian(
          stream, from, to,
          {.axis = 1, .lower = statistic == ReferenceStatistic::LowerMedian});
  };
  if (ends.empty())
    return subtract(0, x.shape()[1]);
  int64_t begin = 0;
  for (int64_t end : ends)
    subtract(std::exchange(begin, end), end);
}

void Referencer::subtractInOrder(const View &x, const View &y) {
  if (order.view().empty())
    return subtractInGroups(x, y);
  Array together(stream, y.type(), y.shape());
  Array referenced(stream, y.type(), y.shape());
  kernels::reorderChannels(stream, x, order.view().select(0, 0), together);
  subtractInGroups(together, referenced);
  kernels::reorderChannels(stream, referenced, order.view().select(0, 1), y);
}

void Referencer::apply(const View &x, const View &y) {
  Channels input("commonReference", "x", x, axis);
  if (isComplex(y.type()) && statistic != ReferenceStatistic::Average)
    reject("commonReference: complex samples have an average, but no median");
  detail::checkTypes("commonReference", x, y.type(),
                     detail::Numbers::RealOrComplex);
  View output = input.matrixOf("y", y, {y.type(), input.samples()});
  if (!ends.empty() && ends.back() != input.count())
    reject("commonReference: there are {} labels for {} channels", ends.back(),
           input.count());
  if (output.empty())
    return;
  detail::RealSamples samples(stream, input.matrix(), y.type());
  onRealTimes(
      stream, samples.view(), output,
      [&](const View &from, const View &to) { subtractInOrder(from, to); });
}

void commonReference(Stream &stream, const View &x, const View &y,
                     const ReferenceOptions &options) {
  Referencer(stream, options).apply(x, y);
  if (options.groups.empty() &&
      Channels("commonReference", "x", x, options.axis).count() == 1)
    warnOfZeros(0);
}

Array commonReference(Stream &stream, const View &x,
                      const ReferenceOptions &options) {
  Channels input("commonReference", "x", x, options.axis);
  Array y = input.allocate(stream, {detail::resultType(x), input.samples()});
  commonReference(stream, x, y, options);
  return y;
}

/// Returns the channels that the weights make.
static int64_t checkWeights(const View &x, const View &weights, size_t axis) {
  int64_t count = Channels("spatialFilter", "x", x, axis).count();
  if (x.rank() != 2)
    reject("spatialFilter: 'x' has shape {}, but must be a matrix",
           toString(x.shape()));
  if (weights.rank() != 2 || weights.shape()[1] != count)
    reject("spatialFilter: 'weights' has shape {}, but must be a matrix with a "
           "column for each of the {} channels",
           toString(weights.shape()), count);
  if (isInteger(weights.type()))
    reject("spatialFilter: 'weights' is {}, but must be f32, f64, c64 or c128",
           toString(weights.type()));
  detail::checkTypes("spatialFilter", x, detail::weightedType(x, weights),
                     detail::Numbers::RealOrComplex);
  return weights.shape()[0];
}

/// On [T, C] matrices, with weights of the precision of `y`.
static void mix(Stream &stream, const View &x, const View &weights,
                const View &y) {
  if (isComplex(weights.type()))
    return detail::withComplexWeights(
        stream, y, [&](bool isImaginary, const View &to) {
          View part = dspk::detail::asParts(weights).select(2, isImaginary);
          mix(stream, x, detail::denseCopy(stream, part, part.type()), to);
        });
  detail::RealSamples samples(stream, x, y.type());
  onRealTimes(stream, samples.view(), y, [&](const View &from, const View &to) {
    linalg::matmul(stream, from, weights.transpose(), to);
  });
}

void spatialFilter(Stream &stream, const View &x, const View &weights,
                   const View &y, size_t axis) {
  int64_t made = checkWeights(x, weights, axis);
  Dims shape = x.shape();
  shape[1 - axis] = made;
  if (y.type() != detail::weightedType(x, weights) || y.shape() != shape)
    reject("spatialFilter: 'y' is {} {}, but must be {} {}", toString(y.type()),
           toString(y.shape()), toString(detail::weightedType(x, weights)),
           toString(shape));
  View input = axis == 0 ? x : x.transpose(),
       output = axis == 0 ? y : y.transpose();
  auto run = [&](const View &from, const View &to) {
    mix(stream, from, detail::WithPrecision(stream, weights, to.type()), to);
  };
  if (dspk::detail::realType(y.type()) == ElementType::F32 &&
      detail::mixCancels(stream, input, weights))
    detail::computeInDouble(stream, input, output, run);
  else
    run(input, output);
}

Array spatialFilter(Stream &stream, const View &x, const View &weights,
                    size_t axis) {
  int64_t made = checkWeights(x, weights, axis);
  Dims shape = x.shape();
  shape[1 - axis] = made;
  Array y(stream, detail::weightedType(x, weights), shape,
          detail::isColumnMajor(x) ? columnMajorStrides(shape) : Dims());
  spatialFilter(stream, x, weights, y, axis);
  return y;
}

} // namespace dspk::signal
