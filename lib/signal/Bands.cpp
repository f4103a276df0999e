// The kernel takes one dense channel, real or complex. Any others are copied
// end to end, tile by tile, with zeros between them that fill whole periods.

#include "bands.dspk.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Phases.h"
#include "lib/signal/Samples.h"
#include "lib/signal/Tiles.h"

namespace dspk::signal::detail {
namespace {

using dspk::detail::bytesOf;
using dspk::detail::reinterpret;

/// The outputs of a band, as in the kernel.
constexpr int64_t kBand = 16;

/// A period is whole bands, unless it would then be longer than this. A band
/// that is cut short is slow, and a long period pads short channels more.
constexpr int64_t kLongPeriod = 400;

/// The most numbers in the matrices, which are up to 16 times the taps.
constexpr int64_t kMostWeights = 1 << 23;

/// A tile has at least so many periods and filter lengths of each channel. More
/// would waste less between channels, and leave the cache sooner.
constexpr int64_t kLeastTileInPeriods = 8;

/// The cost of a product, and that of making and uploading a weight.
constexpr double kBandProduct = 1.5, kWeightCost = 150;

int64_t choosePeriod(int64_t up) {
  int64_t period = up;
  while (period % kBand != 0 && period < kLongPeriod)
    period += up;
  return period;
}

bool canPair(const View &matrix) {
  auto address = reinterpret_cast<uintptr_t>(matrix.address());
  return matrix.type() == dspk::detail::realType(matrix.type()) &&
         matrix.strides()[1] == 1 && matrix.shape()[1] % 2 == 0 &&
         matrix.strides()[0] % 2 == 0 &&
         address % (2 * sizeOf(matrix.type())) == 0;
}

/// Takes real channels that lie side by side, as in stereo, two as one complex.
std::pair<View, View> pairChannels(const View &x, const View &y) {
  auto pair = [](const View &matrix) {
    return reinterpret(matrix, dspk::detail::complexType(matrix.type()),
                       {matrix.shape()[0], matrix.shape()[1] / 2},
                       {matrix.strides()[0] / 2, 1});
  };
  return canPair(x) && canPair(y) ? std::pair(pair(x), pair(y))
                                  : std::pair(x, y);
}

bool isOneRow(const View &x, const View &y) {
  return x.shape()[1] == 1 && x.type() == y.type() && x.isContiguous() &&
         y.isContiguous();
}

} // namespace

Bands::Bands(const Polyphase &filter, std::span<const double> rows,
             ElementType type)
    : filter(filter), rows(rows), type(type), period(choosePeriod(filter.up)),
      advance(period / filter.up * filter.down),
      span(phaseLength(filter) +
           ceilDiv((kBand - 1) * filter.down, filter.up)) {}

bool Bands::fit() const {
  return ceilDiv(period, kBand) * kBand <= kMostWeights / span;
}

void Bands::prepare(Stream &stream) {
  std::call_once(uploaded, [&] {
    int64_t count = ceilDiv(period, kBand), taps = phaseLength(filter);
    std::vector<double> weights(count * span * kBand);
    std::vector<int32_t> shifts(count * kBand);
    for (int64_t m = 0; m < period; ++m) {
      int64_t lane = m % kBand;
      shifts[m] = static_cast<int32_t>(firstInputOf(filter, m) -
                                       firstInputOf(filter, m - lane));
      std::span row = rows.subspan(m % filter.up * taps, taps);
      for (int64_t k = 0; k < taps; ++k)
        weights[(m / kBand * span + shifts[m] + k) * kBand + lane] = row[k];
    }
    matrices = uploadReals(stream, weights, type, {count, span, kBand});
    leads = dspk::detail::upload(stream, shifts, {count, kBand});
    isReady = true;
  });
}

Dims Bands::tileOf(const View &y) const {
  int64_t least =
      kLeastTileInPeriods * (period + span * filter.up / filter.down);
  int64_t numbers =
      dspk::detail::workspaceBytes(y.device()) / bytesOf(y.type(), 2);
  Dims tile = chooseTile(y, {least, 1},
                         numbers * filter.up / (filter.up + filter.down));
  tile[0] = ceilDiv(tile[0], period) * period;
  return tile;
}

double Bands::estimate(const View &x, const View &y) const {
  auto [from, to] = pairChannels(x, y);
  double products = countNumbers(y) * static_cast<double>(span) * kBandProduct;
  double setUp =
      isReady ? 0
              : static_cast<double>(period * span * countWorkers(y.device())) *
                    kWeightCost;
  if (isOneRow(from, to))
    return products + setUp;
  Dims tile = tileOf(to);
  int64_t padded = tile[0] + period + span * filter.up / filter.down;
  double waste = static_cast<double>(padded) /
                 static_cast<double>(std::min(tile[0], to.shape()[0]));
  double copies = (countNumbers(x) + countNumbers(y)) *
                  (from.strides()[0] == 1 ? kCopyCost : kShuffleCost);
  return products * waste + copies + setUp + 2 * costOfLaunch(y.device());
}

void Bands::applyToRow(Stream &stream, const View &x, const View &y,
                       Position first) {
  int64_t skip = first.output % period;
  kernels::resampleBands(stream, x, matrices, leads, y, phaseLength(filter),
                         filter.up, filter.down, period, advance,
                         firstInputOf(filter, first.output - skip) -
                             first.input,
                         filter.delay % filter.up, skip);
}

void Bands::applyToTile(Stream &stream, const View &x, const View &y,
                        Position first) {
  auto [begin, end] =
      filter.inputsFor({first.output, first.output + y.shape()[0]});
  auto inside = [&](int64_t input) {
    return std::clamp<int64_t>(input - first.input, 0, x.shape()[0]);
  };
  View needed = x.slice(0, inside(begin), inside(end));
  // The zeros after one channel are also those before the next.
  int64_t start = needed.empty() ? begin : first.input + inside(begin);
  int64_t length = std::max(needed.shape()[0] + start - begin, end - start);
  int64_t periods =
      std::max(ceilDiv(length, advance), ceilDiv(y.shape()[0], period));
  int64_t channels = y.shape()[1];

  Array from(stream, y.type(), {channels * periods * advance}),
      to(stream, y.type(), {channels * periods * period});
  auto asColumns = [&](const View &row) {
    return row.reshape({channels, row.elementCount() / channels}).transpose();
  };
  arrange(stream, needed, asColumns(from));
  applyToRow(stream, from, to, {start, first.output});
  arrange(stream, asColumns(to), y);
}

void Bands::apply(Stream &stream, const View &x, const View &y,
                  Position first) {
  prepare(stream);
  auto [from, to] = pairChannels(x, y);
  if (isOneRow(from, to))
    return applyToRow(stream, from.select(1, 0), to.select(1, 0), first);
  forEachTile(to, tileOf(to), [&](const Dims &corner, const View &part) {
    applyToTile(stream, from.slice(1, corner[1], corner[1] + part.shape()[1]),
                part, {first.input, first.output + corner[0]});
  });
}

} // namespace dspk::signal::detail
