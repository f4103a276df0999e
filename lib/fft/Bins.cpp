#include "dspk/Bins.h"

#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <bit>

namespace dspk::fft {
namespace {

using namespace dspk::detail;

/// Eleven times as much still fits 64 bits.
constexpr int64_t kLargestTarget = UINT64_MAX / 11;

void move(Stream &stream, const View &x, const View &y) {
  if ((x.isContiguous() && y.isContiguous()) || sizeOf(x.type()) == 1)
    return stream.copy(x, y);
  if (!isInteger(x.type()) || sizeOf(x.type()) < sizeof(float))
    return arrange(stream, x, y);
  // The kernels keep the bits of floats, so integers can pass as those.
  ElementType type =
      sizeOf(x.type()) == sizeof(float) ? ElementType::F32 : ElementType::C64;
  arrange(stream, reinterpret(x, type, x.shape(), x.strides()),
          reinterpret(y, type, y.shape(), y.strides()));
}

/// Moves the elements of each axis from `axis` on forward by its shift.
void roll(Stream &stream, const View &x, const View &y, const Dims &shifts,
          size_t axis = 0) {
  if (axis == x.rank())
    return move(stream, x, y);
  int64_t length = x.shape()[axis], shift = shifts[axis], rest = length - shift;
  roll(stream, x.slice(axis, 0, rest), y.slice(axis, shift, length), shifts,
       axis + 1);
  if (shift != 0)
    roll(stream, x.slice(axis, rest, length), y.slice(axis, 0, shift), shifts,
         axis + 1);
}

void shift(Stream &stream, const View &x, const View &y,
           const std::optional<Dims> &axes, bool inverse) {
  std::string_view call = inverse ? "ifftShift" : "fftShift";
  checkArray(call, "y", y, x.type(), x.shape());
  checkApart(call, x, y);
  for (int64_t axis : axes.value_or(Dims()))
    checkAxis(call, x, axis);
  if (x.empty())
    return;
  Dims shifts;
  for (int64_t length : x.shape()) {
    int64_t times = axes ? std::ranges::count(*axes, std::ssize(shifts)) : 1;
    shifts.push_back(times * ((length + inverse) / 2) % length);
  }
  roll(stream, x, y, shifts);
}

/// Calls `visit` with `product` times each product of `primes`, up to `limit`.
void forEachProduct(std::span<const uint64_t> primes, uint64_t product,
                    uint64_t limit, auto &visit) {
  if (primes.empty())
    return visit(product);
  for (; product <= limit; product *= primes[0])
    forEachProduct(primes.subspan(1), product, limit, visit);
}

/// Calls `visit` with the odd lengths that are fast, up to `limit`.
void forEachOddFastLength(bool real, uint64_t limit, auto visit) {
  static constexpr uint64_t kPrimes[] = {11, 7, 5, 3};
  forEachProduct(std::span(kPrimes).last(real ? 2 : 4), 1, limit, visit);
}

uint64_t checkTarget(std::string_view call, int64_t target) {
  if (target < 0 || target > kLargestTarget)
    reject("{}: the target is {}, but must be from 0 to {}", call, target,
           kLargestTarget);
  return target;
}

} // namespace

void fftShift(Stream &stream, const View &x, const View &y,
              const std::optional<Dims> &axes) {
  shift(stream, x, y, axes, false);
}
Array fftShift(Stream &stream, const View &x, const std::optional<Dims> &axes) {
  Array y = allocateLike(stream, x, x.type(), x.shape());
  fftShift(stream, x, y, axes);
  return y;
}

void ifftShift(Stream &stream, const View &x, const View &y,
               const std::optional<Dims> &axes) {
  shift(stream, x, y, axes, true);
}
Array ifftShift(Stream &stream, const View &x,
                const std::optional<Dims> &axes) {
  Array y = allocateLike(stream, x, x.type(), x.shape());
  ifftShift(stream, x, y, axes);
  return y;
}

int64_t nextFastLength(int64_t target, bool real) {
  uint64_t least = checkTarget("nextFastLength", target);
  if (least == 0)
    return 0;
  uint64_t best = std::bit_ceil(least);
  forEachOddFastLength(real, best, [&](uint64_t odd) {
    best = std::min(best, odd * std::bit_ceil((least + odd - 1) / odd));
  });
  return static_cast<int64_t>(best);
}

int64_t previousFastLength(int64_t target, bool real) {
  uint64_t most = checkTarget("previousFastLength", target), best = 0;
  forEachOddFastLength(real, most, [&](uint64_t odd) {
    best = std::max(best, odd * std::bit_floor(most / odd));
  });
  return static_cast<int64_t>(best);
}

} // namespace dspk::fft
