// A tile is an array with an axis for each radix. A pass transforms it along
// one axis in place, from the most significant digit of the time to the least.
// The bins then lie with their digits reversed, which the tables undo for free.

#include "lib/fft/Tile.h"

#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace dspk::fft::detail {
namespace {

using namespace dspk::detail;

constexpr int64_t kOddRadices[] = {3, 5, 7, 11, 13};
constexpr int kBitsOfLargestRadix = 4;
/// A place has 16 bits.
constexpr int64_t kMostRoom = 1 << 16;
/// A wide tile may fill this much, or else half of the fast memory, so that a
/// second one can be at work while the first waits for memory.
constexpr int64_t kModestTileBytes = 48 << 10;
/// Threads share a single transform from this length on. Shorter ones leave too
/// many of them without a butterfly.
constexpr int64_t kShortestForThreads = 300;
/// A shorter transform cannot be cut into trips that fill their tiles.
constexpr int64_t kShortestInTrips = 128;

/// An axis of the tile.
struct Digit {
  int64_t radix, pitch;
};

/// From the most significant. The largest radices come last, where their
/// padding takes the least room.
std::vector<Digit> digitsOf(Device device, int64_t length, int64_t width) {
  std::vector<Digit> digits;
  int bits = std::countr_zero(static_cast<uint64_t>(length));
  for (auto left = static_cast<int>(ceilDiv(bits, kBitsOfLargestRadix));
       left > 0; --left) {
    digits.push_back({int64_t{1} << bits / left});
    bits -= bits / left;
  }
  for (int64_t radix : kOddRadices)
    for (; length % radix == 0; length /= radix)
      digits.push_back({radix});
  std::ranges::sort(digits, {}, &Digit::radix);

  // Odd numbers of vectors keep the points in different banks and cache sets.
  int64_t vector = device.info().vectorLanes > 1 ? width : 1, span = width;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    digit->pitch = (span / vector | 1) * vector;
    span = digit->pitch * digit->radix;
  }
  return digits;
}

int64_t roomOf(std::span<const Digit> digits, int64_t width) {
  return digits.empty() ? width : digits.front().pitch * digits.front().radix;
}

/// The place of each number that has these digits.
std::vector<int64_t> placesOf(std::span<const Digit> digits) {
  std::vector<int64_t> places = {0};
  for (const Digit &digit : digits)
    for (int64_t place : std::exchange(places, {}))
      for (int64_t value = 0; value < digit.radix; ++value)
        places.push_back(place + value * digit.pitch);
  return places;
}

struct Builder {
  std::vector<int32_t> passes, spots;
  /// Pairs of parts. The kernels need at least one.
  std::vector<double> twiddles = {1, 0};

  void addSpot(int64_t low, int64_t high) {
    spots.push_back(static_cast<int32_t>(low | high << 16));
  }

  void addPasses(std::span<const Digit> digits) {
    for (size_t i = 0; i < digits.size(); ++i) {
      auto [radix, pitch] = digits[i];
      std::vector later = placesOf(digits.subspan(i + 1));
      int64_t rest = std::ssize(later), first = std::ssize(twiddles) / 2;
      for (int64_t field :
           {radix, pitch, std::ssize(spots), rest > 1 ? rest : 0})
        passes.push_back(static_cast<int32_t>(field));
      for (int64_t earlier : placesOf(digits.first(i)))
        for (int64_t m = 0; m < rest; ++m)
          addSpot(earlier + later[m], first + m);
      for (int64_t k = 1; k < radix && rest > 1; ++k)
        for (int64_t m = 0; m < rest; ++m)
          addRoot(k * m, radix * rest);
    }
  }

  void addRoot(int64_t k, int64_t n) {
    // From the nearest quarter turn, since a small angle rounds less.
    int64_t quarters = (4 * k + n / 2) / n;
    std::complex root = std::polar(
        1.0, -std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) /
                 static_cast<double>(n));
    for (; quarters > 0; --quarters)
      root = {root.imag(), -root.real()};
    twiddles.insert(twiddles.end(), {root.real(), root.imag()});
  }
};

Tables build(Stream &stream, ElementType type, int64_t length, int64_t width) {
  std::vector digits = digitsOf(stream.device(), length, width);
  std::vector<Digit> reversed(digits.rbegin(), digits.rend());
  std::vector samples = placesOf(digits), bins = placesOf(reversed);
  Builder builder;
  for (int64_t n = 0; n <= length; ++n)
    builder.addSpot(samples[n % length], bins[n % length]);
  builder.addPasses(digits);
  builder.addPasses(reversed);

  Tables tables{.numbers = {roomOf(digits, width)}};
  tables.arrays.push_back(
      upload(stream, builder.passes, {2 * std::ssize(digits), 4}));
  tables.arrays.push_back(upload(stream, builder.spots));
  int64_t count = std::ssize(builder.twiddles) / 2;
  Array twiddles(stream, type, {count});
  stream.copy(uploadReals(stream, builder.twiddles, realType(type), {count, 2}),
              asParts(twiddles));
  tables.arrays.push_back(std::move(twiddles));
  return tables;
}

} // namespace

bool isSmooth(int64_t length) {
  for (int64_t radix : kOddRadices)
    while (length % radix == 0)
      length /= radix;
  return std::has_single_bit(static_cast<uint64_t>(length));
}

bool Tile::fits(Device device, ElementType type, int64_t length,
                int64_t width) {
  // The twiddles of both directions must have places too.
  if (length * std::max<int64_t>(width, 3) > kMostRoom || !isSmooth(length))
    return false;
  auto bytes = static_cast<int64_t>(device.info().fastMemoryBytes);
  if (width > 1)
    bytes = std::max(bytes / 2, std::min(bytes, kModestTileBytes));
  int64_t room = roomOf(digitsOf(device, length, width), width);
  // The compiler rounds scratch up to a cache line.
  return room <= kMostRoom && bytesOf(complexType(type), room + kWide) <= bytes;
}

std::optional<int64_t> Tile::chooseWidth(Device device, ElementType type,
                                         int64_t length, int64_t count,
                                         double tripCost) {
  double waste = static_cast<double>(ceilDiv(count, kWide) * kWide) /
                 static_cast<double>(count);
  if (device.info().vectorLanes == 1) {
    if (length < kShortestForThreads && count > 2 &&
        fits(device, type, length, kWide))
      return kWide;
    return fits(device, type, length, 1) ? std::optional(1) : std::nullopt;
  }
  if ((length >= kShortestInTrips && waste > tripCost) ||
      !fits(device, type, length, kWide))
    return std::nullopt;
  return count > 1 ? kWide : 1;
}

Tile::Tile(Device device, ElementType type, int64_t length, int64_t width)
    : tables(findTables(device, {"tile", complexType(type), {length, width}},
                        [&](Stream &stream) {
                          return build(stream, complexType(type), length,
                                       width);
                        })) {}

View Tile::passes() const {
  return passesBothWays().slice(0, 0, passesBothWays().shape()[0] / 2);
}

} // namespace dspk::fft::detail
