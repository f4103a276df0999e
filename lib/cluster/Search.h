// Passes over all pairs of two sets of points.

#ifndef DSPK_LIB_CLUSTER_SEARCH_H
#define DSPK_LIB_CLUSTER_SEARCH_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

/// What selecting from a pair costs, in differences.
inline constexpr int64_t kSelectionWork = 4;

/// About how long the device takes to subtract, square and add so many pairs of
/// coordinates.
double estimateSeconds(Device device, ElementType type, double differences);

/// Calls `launch` with ranges that cover 0 to `total`. The first has `least`
/// items. Later ones take about 100 ms, and have at most `most`.
void pace(Stream &stream, int64_t total, int64_t least, int64_t most,
          std::string_view stage, const Progress &progress,
          const std::function<void(int64_t begin, int64_t end)> &launch);

/// How a pass is spread: the references are cut into slices, so that few
/// queries fill a device, and each slice into launches of about 100 ms.
class Pass {
public:
  Pass(Device device, const Tiles &queries, const Tiles &references);

  int64_t slices() const { return ceilDiv(referenceTiles, tilesPerSlice); }
  int64_t span() const { return tilesPerSlice; }

  /// Calls `launch` with ranges of each slice's tiles.
  void run(Stream &stream, std::string_view stage, const Progress &progress,
           const std::function<void(int64_t begin, int64_t end)> &launch) const;

private:
  int64_t queryTiles, referenceTiles, tilesPerSlice, firstLaunch;
};

/// For each query's slot, its nearest references in its own problem.
class Lists {
public:
  Lists(Stream &stream, const Tiles &queries, const Tiles &references,
        int64_t count, const Progress &progress = {});

  /// [K, slots]. What a list lacks is infinite, with index -1.
  View squares() const { return allSquares.view().select(0, 0); }
  View indices() const { return allIndices.view().select(0, 0); }

private:
  Array allSquares, allIndices;
};

[[noreturn]] void rejectOverflow(std::string_view call, ElementType type);

/// Rejects points whose squared distances could not be summed, and gives the
/// columns' mean variance.
double checkSpread(Stream &stream, std::string_view call, const View &points);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_SEARCH_H
