// Exact nearest neighbours. Cluster.h says what points are.

#ifndef DSPK_NEIGHBORS_H
#define DSPK_NEIGHBORS_H

#include "dspk/Buffer.h"
#include "dspk/Progress.h"
#include "dspk/Stream.h"

#include <memory>
#include <optional>

namespace dspk::cluster {

enum class Metric {
  Euclidean,
  /// One less the cosine. A point of all zeros is 1 from any that is not.
  Cosine,
  /// The inner product, negated, so that the nearest has the greatest.
  InnerProduct
};

struct Neighbors {
  /// [Q, K], ascending along each row.
  Array distances;
  /// [Q, K] of I64: rows of the references. Of tied ones, the lower comes
  /// first.
  Array indices;
};

/// Query q has the elements from offsets[q] to offsets[q + 1] - 1.
struct Neighborhoods {
  Array distances;
  /// I64.
  Array indices, offsets;
};

struct RadiusOptions {
  /// Whether each query's neighbours ascend by distance, and then by index.
  bool sorted = false;
  Progress progress;
};

/// A copy of some references, for any number of searches on their device. A
/// search without queries is for each reference among the others.
class NeighborIndex {
public:
  NeighborIndex(Stream &stream, const View &references,
                Metric metric = Metric::Euclidean);

  [[nodiscard]] Neighbors nearest(Stream &stream,
                                  const std::optional<View> &queries,
                                  int64_t count,
                                  const Progress &progress = {}) const;

  /// The references at `radius` or less. The inner product has no radius.
  [[nodiscard]] Neighborhoods within(Stream &stream,
                                     const std::optional<View> &queries,
                                     double radius,
                                     const RadiusOptions &options = {}) const;

private:
  struct State;
  std::shared_ptr<State> state;
};

/// The `count` nearest references of each query, by Euclidean distance.
[[nodiscard]] Neighbors nearestNeighbors(Stream &stream, const View &references,
                                         const View &queries, int64_t count,
                                         const Progress &progress = {});

/// The same for each point, among the others.
[[nodiscard]] Neighbors nearestNeighbors(Stream &stream, const View &points,
                                         int64_t count,
                                         const Progress &progress = {});

} // namespace dspk::cluster

#endif // DSPK_NEIGHBORS_H
