// Each segment is summed in pieces, which a second launch joins into its line,
// and a third subtracts that.

#include "dspk/Smoothing.h"

#include "dspk/Reduce.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"
#include "trends.dspk.h"

#include <algorithm>
#include <cmath>

namespace dspk::signal {
namespace {

using detail::ceilDiv;
using dspk::detail::reject;

/// The samples of one task. More leave less to join, and keep fewer units busy.
constexpr int64_t kTaskSamples = 8192;
/// The rows of a piece whose channels lie side by side, at least. Fewer stay in
/// cache as one vector after another runs down them, and leave more to join.
constexpr int64_t kShortestPiece = 64;
/// More pieces keep more units busy, and take more memory for their sums.
constexpr int64_t kMostPieces = 4096;
/// One thread joins up to so many. More save a launch, but are added in turn.
constexpr int64_t kFewPieces = 64;
/// Channels that lie side by side are copied apart if so many of their rows fit
/// a vector. Fewer leave fewer lanes idle, and copy more signals twice.
constexpr int64_t kRowsInVector = 4;

/// The breakpoints that lie inside the signal, in order and each once.
std::vector<int64_t> sortBreakpoints(std::vector<int64_t> breaks,
                                     int64_t samples) {
  for (int64_t at : breaks)
    if (at < 0 || at > samples)
      reject("detrend: a breakpoint is {}, but must lie from 0 to the length "
             "of the data, {}",
             at, samples);
  std::erase_if(breaks, [&](int64_t at) { return at == 0 || at == samples; });
  std::ranges::sort(breaks);
  breaks.erase(std::unique(breaks.begin(), breaks.end()), breaks.end());
  return breaks;
}

void subtractTrends(Stream &stream, const View &x, const View &breaks,
                    Trend trend, const View &y) {
  int64_t segments = breaks.shape()[0] + 1, channels = x.shape()[1];
  if (x.shape()[0] > 1 && !detail::isColumnMajor(x) &&
      kRowsInVector * channels <= stream.device().info().vectorLanes) {
    Dims strides = columnMajorStrides(x.shape());
    Array from(stream, x.type(), x.shape(), strides),
        to(stream, x.type(), x.shape(), strides);
    detail::arrange(stream, x, from);
    subtractTrends(stream, from, breaks, trend, to);
    return detail::arrange(stream, to, y);
  }
  int64_t length = ceilDiv(x.shape()[0], segments);
  int64_t abreast = detail::isColumnMajor(x) ? 1 : channels;
  int64_t rows = abreast == 1 ? kTaskSamples : kShortestPiece;
  int64_t pieces = std::min(ceilDiv(length, rows), kMostPieces);
  Array sums(stream, ElementType::F64, {pieces, 2 * segments * channels});
  auto bySegment = [&](const View &matrix) {
    return matrix
        .reshape({matrix.elementCount() / (2 * segments * channels), 2,
                  segments, channels})
        .transpose(0, 1)
        .transpose(1, 2);
  };
  Array lines(stream, ElementType::F64, {2, segments, channels});
  kernels::trendSums(stream, x, breaks, bySegment(sums));
  if (pieces > kFewPieces)
    sums = primitives::reduce(stream, primitives::Reduction::Sum, sums);
  kernels::trendLines(stream, x, breaks, bySegment(sums), lines,
                      trend == Trend::Linear);
  int64_t tasks = std::min(ceilDiv(length * abreast, kTaskSamples), length);
  kernels::subtractTrends(stream, x, breaks, lines, y, tasks, abreast);
}

} // namespace

void detrend(Stream &stream, const View &x, const View &y,
             const DetrendOptions &options) {
  if (options.trend != Trend::Constant && options.trend != Trend::Linear)
    reject("detrend: {} is not a trend", static_cast<int>(options.trend));
  detail::Channels input("detrend", "x", x, options.axis);
  detail::checkTypes("detrend", x, y.type(), detail::Numbers::RealOrComplex);
  View output = input.matrixOf("y", y, {y.type(), input.samples()});
  std::vector inner = sortBreakpoints(options.breakpoints, input.samples());
  if (output.empty())
    return;
  dspk::detail::checkApart("detrend", x, y);
  Array breaks = inner.empty() ? Array(stream, ElementType::I64, {0})
                               : dspk::detail::upload(stream, inner);
  detail::onRealChannels(
      stream, detail::RealSamples(stream, input.matrix(), y.type()).view(),
      output, [&](const View &from, const View &to) {
        subtractTrends(stream, from, breaks, options.trend, to);
      });
}

Array detrend(Stream &stream, const View &x, const DetrendOptions &options) {
  detail::Channels input("detrend", "x", x, options.axis);
  Array y = input.allocate(stream, {detail::resultType(x), input.samples()});
  detrend(stream, x, y, options);
  return y;
}

} // namespace dspk::signal
