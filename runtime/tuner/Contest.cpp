#include "runtime/tuner/Contest.h"

#include <fmt/core.h>

#include <bit>

namespace dspk::detail {

/// halve() keeps a length modulo at most this. More keeps more of how it meets
/// wide tiles; it shrinks by less than half only when it is short.
static constexpr uint64_t kKeptModulus = 256;

std::string describeLayout(const View &array) {
  for (size_t axis = array.rank(); axis-- > 0;)
    if (array.strides()[axis] == 1 && array.shape()[axis] > 1)
      return fmt::format("{}@{}", toString(array.type()), axis);
  return std::string(toString(array.type()));
}

int64_t bucketOf(int64_t size) {
  // Powers of two: finer buckets would fit better, and tune more often.
  return size < 0 ? -1 : std::bit_floor<uint64_t>(size);
}

int64_t halve(int64_t length) {
  uint64_t half = length / 2;
  uint64_t granule =
      std::clamp<uint64_t>(std::bit_floor(half), 1, kKeptModulus);
  return length - half / granule * granule;
}

} // namespace dspk::detail
