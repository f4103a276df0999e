#include "lib/spikes/stages/Correlogram.h"

#include "correlogram.dspk.h"
#include "dspk/Range.h"
#include "lib/spikes/Support.h"
#include "lib/spikes/stages/Blanker.h"

#include <cmath>

namespace dspk::spikes {

using namespace detail;

/// In milliseconds.
static constexpr int64_t kMaxLag = 500, kWidestGap = 10;
/// The lags whose pairs set the baseline, as in Kilosort. The shoulders follow
/// bursts, and the flanks are steadier.
static constexpr Range kLeftShoulder{-50, -10}, kRightShoulder{10, 50},
    kLeftFlank{-499, -250}, kRightFlank{250, 500};
static constexpr double kMaxRate = 1e7;
/// The spikes of the first train that are on the device at once.
static constexpr int64_t kSpikesAtOnce = 1 << 20;
static constexpr double kTiny = 1e-10;
/// A lag with less exposure is made up for only in part, since each of its few
/// pairs would count too much.
static constexpr double kLeastExposure = 0.2;

PairCounter::PairCounter(Stream stream, double rate)
    : stream(std::move(stream)), rate(rate), exposures(kMaxLag + 1, 1) {
  if (std::isnan(rate) || rate <= 0 || rate > kMaxRate)
    reject("correlogram: the rate is {}, but must be above 0 and at most {}",
           rate, kMaxRate);
  reach = static_cast<int64_t>(rate * kMaxLag / 1000);
  std::vector<int32_t> table;
  for (int64_t gap = -reach; gap <= reach; ++gap)
    table.push_back(static_cast<int32_t>(
        kMaxLag + std::nearbyint(static_cast<double>(gap) * 1000 / rate)));
  bins = upload(this->stream, table);
}

std::vector<int64_t> PairCounter::count(std::span<const int64_t> first,
                                        std::span<const int64_t> second) {
  Array counts = zeros(stream, ElementType::I64, {2 * kMaxLag + 1});
  for (int64_t begin = 0; begin < std::ssize(first); begin += kSpikesAtOnce) {
    auto part = first.subspan(
        begin, std::min(kSpikesAtOnce, std::ssize(first) - begin));
    std::span near(std::ranges::lower_bound(second, part.front() - reach),
                   std::ranges::upper_bound(second, part.back() + reach));
    kernels::countPairs(stream, Array::copyOf(stream, View::of(part)),
                        Array::copyOf(stream, View::of(near)), bins, counts,
                        -reach);
  }
  return download<int64_t>(stream, counts);
}

std::vector<int64_t> correlogram(Stream &stream, std::span<const int64_t> first,
                                 std::span<const int64_t> second, double rate) {
  if (!std::ranges::is_sorted(first) || !std::ranges::is_sorted(second))
    reject("correlogram: each train must ascend");
  return PairCounter(stream, rate).count(first, second);
}

static Refractoriness judgePairs(std::span<const double> correlogram) {
  auto sum = [&](int64_t first, int64_t last) {
    return std::accumulate(&correlogram[kMaxLag + first],
                           &correlogram[kMaxLag + last] + 1, 0.0);
  };
  auto pairsPerBin = [&](auto... ranges) {
    return (sum(ranges.begin, ranges.end - 1) + ...) /
           static_cast<double>(((ranges.end - ranges.begin) + ...));
  };
  double baseline =
      std::max({pairsPerBin(kLeftShoulder), pairsPerBin(kRightShoulder),
                pairsPerBin(kLeftFlank, kRightFlank)});
  Refractoriness result{INFINITY, 1, baseline};
  for (int64_t gap = 1; gap <= kWidestGap; ++gap) {
    double seen = (sum(-gap, -1) + sum(1, gap)) / 2,
           expected = static_cast<double>(gap) * baseline;
    result.ratio = std::min(result.ratio, seen / (expected + kTiny));
    result.probability = std::min(
        result.probability,
        std::erfc((expected - seen) / std::sqrt(2 * expected + kTiny)) / 2);
  }
  return result;
}

Refractoriness refractoriness(std::span<const int64_t> correlogram) {
  if (std::ssize(correlogram) != 2 * kMaxLag + 1)
    reject("refractoriness: the correlogram has {} bins, but must have {}",
           correlogram.size(), 2 * kMaxLag + 1);
  return judgePairs(
      std::vector<double>(correlogram.begin(), correlogram.end()));
}

Refractoriness PairCounter::test(std::span<const int64_t> first,
                                 std::span<const int64_t> second) {
  std::vector<double> pairs;
  for (int64_t lag = -kMaxLag; int64_t seen : count(first, second))
    pairs.push_back(static_cast<double>(seen) / exposures[std::abs(lag++)]);
  return judgePairs(pairs);
}

void PairCounter::allowFor(std::span<const Blank> blanks, int64_t channels,
                           int64_t samples) {
  int64_t live = samples - countBlanked(blanks, channels, {0, samples});
  for (int64_t lag = 1; lag <= kMaxLag && live > 0; ++lag) {
    int64_t shift = std::llround(static_cast<double>(lag) * rate / 1000),
            lost = 0;
    // The live samples that lie so far before a blank.
    for (Blank blank : blanks)
      if (Range before{std::max<int64_t>(blank.begin - shift, 0),
                       blank.end - shift};
          blank.channels == channels && before.begin < before.end)
        lost +=
            before.end - before.begin - countBlanked(blanks, channels, before);
    exposures[lag] =
        std::max(1 - static_cast<double>(lost) / static_cast<double>(live),
                 kLeastExposure);
  }
}

} // namespace dspk::spikes
