#include "lib/signal/Tiles.h"

#include "lib/support/Arrays.h"
#include "runtime/device/Geometry.h"

#include <numeric>
#include <ranges>

namespace dspk::signal::detail {

using dspk::detail::ceilDiv;

Dims repeated(size_t rank, int64_t value) {
  Dims dims;
  while (dims.size() < rank)
    dims.push_back(value);
  return dims;
}

int64_t productOf(const Dims &shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

View broadcast(const View &array, const Dims &shape) {
  View result = array;
  for (size_t axis = 0; axis < array.rank(); ++axis)
    if (array.shape()[axis] == 1)
      result = result.select(axis, 0).insertAxis(axis, shape[axis]);
  return result;
}

Dims chooseTile(const View &array, const Dims &least, int64_t most) {
  Dims tile = array.shape();
  Dims order = dspk::detail::axesByStride(array.strides());
  for (int64_t axis : std::views::reverse(order)) {
    int64_t parts =
        std::min(ceilDiv(productOf(tile), std::max<int64_t>(most, 1)),
                 tile[axis] / std::max<int64_t>(least[axis], 1));
    if (parts > 1)
      tile[axis] = ceilDiv(tile[axis], parts);
  }
  return tile;
}

void forEachTile(
    const View &array, const Dims &tile,
    const std::function<void(const Dims &first, const View &part)> &visit) {
  Dims first = repeated(array.rank(), 0);
  Dims order = dspk::detail::axesByStride(array.strides());
  for (bool more = !array.empty(); more;) {
    View part = array;
    for (size_t axis = 0; axis < array.rank(); ++axis)
      part =
          part.slice(axis, first[axis],
                     std::min(first[axis] + tile[axis], array.shape()[axis]));
    visit(first, part);
    more = std::ranges::any_of(order, [&](int64_t axis) {
      first[axis] += tile[axis];
      if (first[axis] < array.shape()[axis])
        return true;
      first[axis] = 0;
      return false;
    });
  }
}

} // namespace dspk::signal::detail
