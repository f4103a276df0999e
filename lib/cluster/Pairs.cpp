#include "lib/cluster/Pairs.h"

#include "lib/support/Teams.h"
#include "rows_of_pairs.dspk.h"

#include <utility>

namespace dspk::cluster::detail {

/// A block of pairs has this many columns for each neighbour, within these
/// bounds. More settle the lists less often, and leave the cache sooner.
static constexpr int64_t kColumnsPerNeighbor = 128, kLeastColumns = 4096,
                         kMostColumns = 32768;
/// But a block always has this many lists' worth, so that choosing from it
/// pays.
static constexpr int64_t kLeastLists = 8;

void forEachStrip(Stream &stream, const PointSet &references, int64_t first,
                  const Points &queries, int64_t count,
                  const std::function<void(const Strip &)> &take) {
  Device device = stream.device();
  Points all = references.points();
  int64_t room = dspk::detail::workspaceBytes(device) / 2 /
                 dspk::detail::bytesOf(references.type(), 1),
          fewest =
              std::min(ceilDiv(dspk::detail::countTeams(device), kTile) * kTile,
                       queries.count);
  int64_t widest =
      std::max(std::clamp(std::max(kColumnsPerNeighbor * count, room / fewest),
                          kLeastColumns, kMostColumns),
               kLeastLists * count);
  // Even blocks leave none with fewer columns than a list has.
  int64_t allTiles = ceilDiv(all.count, kTile),
          blocks = ceilDiv(all.count, widest),
          tiles = ceilDiv(allTiles, blocks);
  int64_t height = std::min(
      std::max(room / (tiles * kTile * kTile) * kTile, fewest), queries.count);
  int64_t tileRows = std::min(queries.count, kTile);
  Array pairs(stream, references.type(),
              {ceilDiv(height, kTile), tileRows, tiles, kTile});
  View rows =
      pairs.view().reshape({ceilDiv(height, kTile) * tileRows, tiles * kTile});
  const Kernel &measure = references.metric == Metric::InnerProduct
                              ? kernels::measureProductsKernel()
                              : kernels::measureSquaresKernel();

  for (int64_t row = 0; row < queries.count; row += height) {
    Points from = queries.slice(row, std::min(row + height, queries.count));
    int64_t held = -1;
    take({first + row, from.count, [&](const auto &takeBlock) {
            for (int64_t block = 0; block < blocks; ++block) {
              int64_t begin = allTiles * block / blocks,
                      end = allTiles * (block + 1) / blocks;
              Points to =
                  all.slice(begin * kTile, std::min(end * kTile, all.count));
              View part = pairs.view()
                              .slice(0, 0, from.tiles.shape()[0])
                              .slice(2, 0, end - begin);
              if (std::exchange(held, block) != block)
                measure.launch(stream,
                               {from.tiles, to.tiles, part, {"N", to.count}});
              takeBlock({first + row, begin * kTile, from, to,
                         rows.slice(0, 0, from.count)
                             .slice(1, 0, (end - begin) * kTile)});
            }
          }});
  }
}

} // namespace dspk::cluster::detail
