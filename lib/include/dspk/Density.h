// Clustering by density. Cluster.h says what points are.

#ifndef DSPK_DENSITY_H
#define DSPK_DENSITY_H

#include "dspk/Buffer.h"
#include "dspk/Progress.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::cluster {

enum class Selection { ExcessOfMass, Leaf };

/// The names and meanings are scikit-learn's.
struct HdbscanOptions {
  int64_t minClusterSize = 5;
  /// A point's core distance is that of this neighbour, itself being the first.
  /// By default, minClusterSize.
  std::optional<int64_t> minSamples;
  Selection selection = Selection::ExcessOfMass;
  /// Clusters that part below this distance stay one.
  double selectionEpsilon = 0;
  /// Whether scans that cannot matter are skipped. It changes only the time.
  bool prune = true;
  Progress progress;
};

struct TreeEdge {
  int32_t low, high;
  /// The mutual reachability distance.
  double weight;
};

/// In host memory.
struct Hdbscan {
  /// From 0, or -1 for noise.
  std::vector<int32_t> labels;
  std::vector<double> probabilities;
  /// The minimum spanning tree, ordered by weight, low and high.
  std::vector<TreeEdge> tree;
};

[[nodiscard]] Hdbscan hdbscan(Stream &stream, const View &points,
                              const HdbscanOptions &options = {});

} // namespace dspk::cluster

#endif // DSPK_DENSITY_H
