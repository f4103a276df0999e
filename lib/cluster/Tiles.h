// Points in the tiles of 64 that the clustering kernels take.

#ifndef DSPK_LIB_CLUSTER_TILES_H
#define DSPK_LIB_CLUSTER_TILES_H

#include "dspk/Cluster.h"
#include "dspk/Tuning.h"
#include "lib/primitives/Scale.h"
#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"

#include <cstring>

namespace dspk::cluster::detail {

using dspk::detail::ceilDiv;
using primitives::detail::checkScale;

inline constexpr int64_t kTile = 64;

/// Checks the type and shape of the argument `name` of `call`.
void checkPoints(std::string_view call, std::string_view name,
                 const View &points);

/// Checks that `others` could be further rows of `points`.
void checkAlike(std::string_view call, std::string_view name,
                const View &others, const View &points);

/// Waits, and rejects points that are not finite.
void checkFinite(Stream &stream, std::string_view call, std::string_view name,
                 const View &points);

/// Which tiles hold the points of each problem of a batch.
struct Layout {
  struct Problem {
    int32_t firstTile, points, seeds;
  };
  struct Tile {
    int32_t firstRow, points, problem;
  };

  Layout() = default;
  /// One problem.
  explicit Layout(int64_t points, int64_t seeds = 0) { add(0, points, seeds); }
  void add(int64_t firstRow, int64_t points, int64_t seeds = 0);

  std::vector<Problem> problems;
  std::vector<Tile> tiles;
};

template <typename Row>
Array uploadTable(Stream &stream, const std::vector<Row> &rows) {
  static_assert(sizeof(Row) == 3 * sizeof(int32_t));
  return Array::copyOf(
      stream, View(rows.data(), ElementType::I32, {std::ssize(rows), 3}));
}

/// The first `count` points of some tiles, which are one problem.
struct Points {
  View tiles;
  int64_t count;

  int64_t dimensions() const { return tiles.shape()[1] / kTile; }
  /// `begin` is a tile's first.
  Points slice(int64_t begin, int64_t end) const {
    return {tiles.slice(0, begin / kTile, ceilDiv(end, kTile)), end - begin};
  }
};

struct Tiles {
  /// The layout's rows are those of `x`, or positions in `rows` if that is
  /// given.
  Tiles(Stream &stream, const View &x, const Layout &layout,
        const std::optional<View> &rows = {});

  /// Waits, and rejects points that are not finite.
  void checkFinite(Stream &stream, std::string_view call,
                   std::string_view name) const;

  Points pointsOf(size_t problem) const {
    return {points.view().slice(0, batch[problem].firstTile, count()),
            batch[problem].points};
  }
  int64_t count() const { return points.view().shape()[0]; }
  int64_t slots() const { return count() * kTile; }
  int64_t dimensions() const { return source.shape()[1]; }

  View source;
  std::vector<Layout::Problem> batch;
  Array points;
  /// The tables of the layout, and the least row that is not finite. They share
  /// one array, since each upload costs a small search a few percent.
  Array tables;
  View tiles, problems, firstBadRow;
  /// The tiles of the largest problem.
  int64_t widest = 0;
};

/// Variants may add in different orders, and one seed is to give one result.
struct Reproducible : ScopedTuningMode {
  Reproducible() : ScopedTuningMode(TuningMode::Off) {}
};

using dspk::detail::download;
using dspk::detail::downloadReals;
using dspk::detail::upload;
using dspk::detail::zeros;

/// The integers as wide as the floats of `real`.
inline ElementType bitsOf(ElementType real) {
  return real == ElementType::F32 ? ElementType::I32 : ElementType::I64;
}

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_TILES_H
