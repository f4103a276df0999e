#include "lib/spikes/stages/BlankedSums.h"

#include "blanking.dspk.h"
#include "lib/signal/Samples.h"
#include "lib/spikes/Support.h"

#include <cmath>

namespace dspk::spikes::detail {

/// A channel with under this share of the largest variance is dead, and holds
/// only what the filter made of a constant. More would drop faint channels.
static constexpr double kDeadVariance = 1e-14;

BlankedSums::BlankedSums(Stream &stream, ElementType type, int64_t channels)
    : stream(stream), type(type),
      sums(stream, type, channels, linalg::Moment::Raw),
      unblanked(zeros(stream, ElementType::I64, {channels})) {}

void BlankedSums::add(const View &x) {
  kernels::countUnblanked(stream, x, unblanked);
  sums.add(signal::detail::RealSamples(stream, x, type).view());
}

std::vector<int64_t> BlankedSums::counts() {
  return download<int64_t>(stream, unblanked);
}

signal::detail::Moments BlankedSums::moments(bool hasBlanks) {
  signal::detail::Moments moments(stream, sums, /*ddof=*/0);
  std::vector<double> &covariance = moments.covariance;
  double least = kDeadVariance * std::ranges::max(covariance);
  std::vector seen = counts();
  size_t size = seen.size();
  std::vector<double> gains(size, 1);
  for (size_t c = 0; c < size; ++c)
    if (seen[c] == 0 || covariance[c * size + c] <= least)
      gains[c] = 0;
    else if (hasBlanks)
      gains[c] = std::sqrt(static_cast<double>(sums.count()) /
                           static_cast<double>(seen[c]));
  for (size_t i = 0; i < size * size; ++i)
    covariance[i] *= gains[i / size] * gains[i % size];
  return moments;
}

} // namespace dspk::spikes::detail
