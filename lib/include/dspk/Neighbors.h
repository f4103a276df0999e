// Exact nearest neighbours. Cluster.h says what points are.

#ifndef DSPK_NEIGHBORS_H
#define DSPK_NEIGHBORS_H

#include "dspk/Buffer.h"
#include "dspk/Progress.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::cluster {

struct Neighbors {
  /// [Q, K], ascending along each row.
  Array distances;
  /// [Q, K] of I64: rows of the references. Of tied ones, the lower comes
  /// first.
  Array indices;
};

/// The exact `count` nearest references of each query.
[[nodiscard]] Neighbors nearestNeighbors(Stream &stream, const View &references,
                                         const View &queries, int64_t count,
                                         const Progress &progress = {});

/// The same for each point, among the others.
[[nodiscard]] Neighbors nearestNeighbors(Stream &stream, const View &points,
                                         int64_t count,
                                         const Progress &progress = {});

} // namespace dspk::cluster

#endif // DSPK_NEIGHBORS_H
