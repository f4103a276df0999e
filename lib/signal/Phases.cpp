#include "lib/signal/Phases.h"

#include "bands.dspk.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Samples.h"
#include "resample.dspk.h"

namespace dspk::signal::detail {
namespace {

/// Along rows, the direct kernel has its vectors along the taps. This is the
/// cost of each product, and of adding up each lane of a vector.
constexpr double kProductAlongTaps = 2.5, kLaneSum = 12;

std::vector<double> dealTaps(const Polyphase &filter,
                             std::span<const double> taps) {
  int64_t length = phaseLength(filter);
  std::vector<double> rows(filter.up * length);
  for (int64_t row = 0; row < filter.up; ++row) {
    int64_t tap = (row * filter.down + filter.delay) % filter.up;
    for (int64_t end = (row + 1) * length; tap < std::ssize(taps);
         tap += filter.up)
      rows[--end] = taps[tap];
  }
  return rows;
}

/// Whether a sum has so many equal taps, as a long boxcar's, that F32 would
/// round it too far one way.
bool findLongRun(std::span<const double> rows) {
  int64_t repeats = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    repeats = rows[i] == rows[i - 1] && rows[i] != 0 ? repeats + 1 : 0;
    if (repeats > kLongestSingleSum)
      return true;
  }
  return false;
}

} // namespace

Phases::Phases(Stream &stream, const Polyphase &filter,
               std::span<const double> taps, ElementType type)
    : filter{filter.up, filter.down, {taps.begin(), taps.end()}, filter.delay},
      rows(dealTaps(filter, taps)),
      placedRows(uploadReals(stream, rows, dspk::detail::realType(type),
                             {filter.up, phaseLength(filter)})),
      hasLongRun(isSingle() && phaseLength(filter) > kLongestSingleSum &&
                 findLongRun(rows)),
      mayCancel(isSingle() && someRowCancels(View::of(rows).reshape(
                                  placedRows.view().shape()))),
      bands(this->filter, rows, placedRows.view().type()) {}

void Phases::prepare(Stream &stream) {
  if (bands.fit())
    bands.prepare(stream);
}

bool Phases::needsDouble(Stream &stream, const View &x) const {
  return hasLongRun ||
         (mayCancel &&
          cancelsOffset(stream, x,
                        View::of(rows).reshape(placedRows.view().shape())));
}

void Phases::applyDirectly(Stream &stream, const View &x, const View &y,
                           Position first) const {
  int64_t skip = first.output % filter.up;
  int64_t origin = firstInputOf(filter, first.output - skip) - first.input;
  if (!y.empty())
    kernels::resample(stream, x, placedRows, y, filter.down, origin,
                      filter.delay % filter.up, skip);
}

void Phases::applySliding(Stream &stream, const View &x, const View &y,
                          Position first) const {
  auto [head, tail] = findInterior(filter, x.shape()[0], y.shape()[0], first);
  for (auto [begin, end] : {Range{0, head}, {tail, y.shape()[0]}})
    applyDirectly(stream, x, y.slice(0, begin, end),
                  {first.input, first.output + begin});
  if (head == tail)
    return;
  auto [begin, end] =
      filter.inputsFor({first.output + head, first.output + tail});
  kernels::downsample(
      stream,
      splitAxis(x.slice(0, begin - first.input, end - first.input), 0,
                filter.down),
      splitAxis(placedRows.view().select(0, 0), 0, filter.down),
      y.slice(0, head, tail));
}

void Phases::apply(Stream &stream, const View &x, const View &y,
                   Position first) {
  if (y.empty())
    return;
  if (x.shape()[0] > 1 && x.strides()[0] != 1 &&
      (x.shape()[1] == 1 || x.strides()[1] != 1)) {
    // The kernels are fast only along a dense axis.
    Array dense = allocateLike(
        stream, x, isComplex(x.type()) ? y.type() : placedRows.view().type());
    arrange(stream, x, dense);
    return apply(stream, dense, y, first);
  }
  auto onReals = [=, this](auto method) {
    return [=, this](Stream &on, std::span<const View> arrays) {
      onRealChannels(on, RealSamples(on, arrays[0], arrays[1].type()).view(),
                     arrays[1], [&](const View &from, const View &to) {
                       (this->*method)(on, from, to, first);
                     });
    };
  };
  double copies = isComplex(y.type()) && !(isInterleaved(x) && isInterleaved(y))
                      ? (countNumbers(x) + countNumbers(y)) * kShuffleCost
                  : x.type() != y.type() ? countNumbers(x) * kCopyCost
                                         : 0;
  double lanes = stream.device().info().vectorLanes;
  auto taps = static_cast<double>(phaseLength(filter));
  double direct = 0, sliding = 0;
  View from = isInterleaved(x) ? asRealChannels(x) : x;
  if (from.strides()[0] == 1) {
    direct = kProductAlongTaps * taps + kLaneSum * lanes;
    // Vectors along the outputs would have to gather their inputs.
    sliding = lanes > 1 ? 2 * direct : taps;
  } else {
    sliding = taps * slowdownAcross(from);
    direct = kUnsharedProduct * sliding;
  }

  std::vector<Plan> plans = {{"direct",
                              direct * countNumbers(y) + copies,
                              {kernels::resampleKernel()},
                              onReals(&Phases::applyDirectly)}};
  if (canSlide(filter))
    plans.push_back(
        {"sliding",
         sliding * countNumbers(y) + copies + 2 * costOfLaunch(stream.device()),
         {kernels::downsampleKernel()},
         onReals(&Phases::applySliding)});
  if (bands.fit())
    plans.push_back({"bands",
                     bands.estimate(x, y),
                     {kernels::resampleBandsKernel()},
                     [=, this](Stream &on, std::span<const View> arrays) {
                       bands.apply(on, arrays[0], arrays[1], first);
                     }});
  runPromisingPlan(stream,
                   {"resample",
                    {{x, Access::In, 1}, {y, Access::Out, 1}},
                    {filter.up, filter.down, phaseLength(filter)}},
                   std::move(plans));
}

} // namespace dspk::signal::detail
