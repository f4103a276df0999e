// Going through a result in boxes whose intermediate arrays stay in the cache.

#ifndef DSPK_LIB_SIGNAL_TILES_H
#define DSPK_LIB_SIGNAL_TILES_H

#include "dspk/View.h"

#include <functional>

namespace dspk::signal::detail {

/// `value` for each of `rank` axes.
Dims repeated(size_t rank, int64_t value);

int64_t productOf(const Dims &shape);

/// `array`, repeated along its axes of length 1 so that it has `shape`.
View broadcast(const View &array, const Dims &shape);

/// A shape that divides `array` evenly into tiles of about `most` elements. The
/// slowest axes are cut first, but none to less than `least`.
Dims chooseTile(const View &array, const Dims &least, int64_t most);

/// Calls `visit` with the first index of each tile, and the part of `array`
/// that it covers.
void forEachTile(
    const View &array, const Dims &tile,
    const std::function<void(const Dims &first, const View &part)> &visit);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_TILES_H
