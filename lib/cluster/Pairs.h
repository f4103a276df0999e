// Measuring all pairs of two sets of points, in blocks that stay in a cache.

#ifndef DSPK_LIB_CLUSTER_PAIRS_H
#define DSPK_LIB_CLUSTER_PAIRS_H

#include "lib/cluster/PointSet.h"

namespace dspk::cluster::detail {

/// Some queries, and some references.
struct Block {
  int64_t firstQuery, firstReference;
  Points queries, references;
  /// A row for each query, padded to whole tiles. Empty if a tree stands in.
  View pairs;
};

/// Some queries, and all the references.
struct Strip {
  int64_t firstQuery, queries;
  /// It may be called again. A strip of one block is measured only once.
  std::function<void(const std::function<void(const Block &)> &)> forEachBlock;
};

/// Cuts `queries`, which are numbered from `first`, into strips whose blocks
/// suit lists of `count`.
void forEachStrip(Stream &stream, const PointSet &references, int64_t first,
                  const Points &queries, int64_t count,
                  const std::function<void(const Strip &)> &take);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_PAIRS_H
