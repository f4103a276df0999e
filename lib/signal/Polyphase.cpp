// Which inputs each output of a polyphase filter weighs. Output m takes those
// up to (m down + delay) / up, and the remainder of that division picks its
// taps.

#include "lib/signal/Phases.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <numeric>
#include <ranges>

namespace dspk::signal {
namespace {

using detail::checkPolyphase;
using detail::kMaxPosition;
using dspk::detail::ceilDiv;
using dspk::detail::reject;

/// The largest `up` or `down`, whose designed filter already takes 2.5 GiB.
constexpr int64_t kMaxFactor = 1 << 24;

/// The outputs that must share each input for the sliding kernel to be offered.
/// Fewer would pad short filters with more zeros.
constexpr int64_t kLeastSharing = 4;

void checkRatio(int64_t up, int64_t down) {
  if (std::min(up, down) < 1 || std::max(up, down) > kMaxFactor)
    reject("cannot resample by {}/{}: each number must be from 1 to {}", up,
           down, kMaxFactor);
}

/// `position` * `by` / `over` is `quotient`, with `remainder` over `over` left.
struct Scaled {
  int64_t quotient;
  int64_t remainder;
};
Scaled scale(int64_t position, int64_t by, int64_t over) {
  if (position < 0 || position / over > kMaxPosition / by)
    reject("cannot resample at position {}: it is negative or too large",
           position);
  int64_t rest = position % over * by;
  return {position / over * by + rest / over, rest % over};
}

} // namespace

void detail::checkPolyphase(const Polyphase &filter) {
  checkRatio(filter.up, filter.down);
  if (filter.taps.empty())
    reject("a polyphase filter needs at least one tap");
  if (!filter.imaginaryTaps.empty() &&
      filter.imaginaryTaps.size() != filter.taps.size())
    reject("a polyphase filter has {} taps, but {} imaginary parts",
           filter.taps.size(), filter.imaginaryTaps.size());
  if (filter.delay < 0 || filter.delay > kMaxPosition)
    reject("a polyphase filter's delay is {}, but must be from 0 to {}",
           filter.delay, kMaxPosition);
}

bool detail::canSlide(const Polyphase &filter) {
  return filter.up == 1 && filter.down > 1 &&
         std::ssize(filter.taps) >= kLeastSharing * filter.down;
}

int64_t detail::phaseLength(const Polyphase &filter) {
  int64_t taps = std::ssize(filter.taps);
  return canSlide(filter) ? ceilDiv(taps, filter.down) * filter.down
                          : ceilDiv(taps, filter.up);
}

int64_t detail::firstInputOf(const Polyphase &filter, int64_t output) {
  auto [quotient, remainder] = scale(output, filter.down, filter.up);
  return quotient + (remainder + filter.delay) / filter.up + 1 -
         phaseLength(filter);
}

Range detail::findInterior(const Polyphase &filter, int64_t samples,
                           int64_t count, Position first) {
  auto countBefore = [&](int64_t input) {
    auto all = std::views::iota(int64_t{0}, count);
    auto isBefore = [&](int64_t m) {
      return firstInputOf(filter, first.output + m) < first.input + input;
    };
    return static_cast<int64_t>(std::ranges::partition_point(all, isBefore) -
                                all.begin());
  };
  int64_t head = countBefore(0);
  return {head, std::max(head, countBefore(samples - phaseLength(filter) + 1))};
}

Polyphase Polyphase::centered(int64_t up, int64_t down,
                              std::vector<double> taps,
                              std::vector<double> imaginaryTaps) {
  checkRatio(up, down);
  if (up == down)
    return {};
  int64_t common = std::gcd(up, down), delay = (std::ssize(taps) - 1) / 2;
  Polyphase filter{up / common, down / common, std::move(taps), delay,
                   std::move(imaginaryTaps)};
  checkPolyphase(filter);
  for (std::vector<double> *part : {&filter.taps, &filter.imaginaryTaps})
    for (double &tap : *part)
      tap *= static_cast<double>(filter.up);
  return filter;
}

Polyphase Polyphase::design(int64_t up, int64_t down, const Window &window) {
  checkRatio(up, down);
  if (up == down)
    return {};
  int64_t factor = std::max(up, down) / std::gcd(up, down);
  double edge = 1 / static_cast<double>(factor);
  return centered(
      up, down, firwin(2 * detail::kReach * factor + 1, {&edge, 1}, {window}));
}

int64_t Polyphase::outputLength(int64_t samples) const {
  checkPolyphase(*this);
  auto [quotient, remainder] = scale(samples, up, down);
  return quotient + (remainder != 0);
}

Range Polyphase::inputsFor(Range outputs) const {
  checkPolyphase(*this);
  int64_t begin = detail::firstInputOf(*this, outputs.begin);
  if (outputs.end <= outputs.begin)
    return {begin, begin};
  return {begin, detail::firstInputOf(*this, outputs.end - 1) +
                     detail::phaseLength(*this)};
}

} // namespace dspk::signal
