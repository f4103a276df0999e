// Clustering by density. Cluster.h says what points are.

#ifndef DSPK_DENSITY_H
#define DSPK_DENSITY_H

#include "dspk/Buffer.h"
#include "dspk/Neighbors.h"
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
  /// Whether all the points may be one cluster.
  bool allowSingleCluster = false;
  /// By excess of mass, a larger cluster gives way to those within it.
  std::optional<int64_t> maxClusterSize;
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
  std::vector<double> coreDistances;
  int64_t minSamples = 0;
  /// For each label, the weight below which it is a cluster of its own, and the
  /// one at which it ends.
  struct Life {
    double birth, death;
  };
  std::vector<Life> lives;
};

[[nodiscard]] Hdbscan hdbscan(Stream &stream, const View &points,
                              const HdbscanOptions &options = {});

/// [clusters, D]: the mean of each cluster's points, weighted by their
/// probabilities.
[[nodiscard]] Array findCentroids(Stream &stream, const View &points,
                                  const Hdbscan &fit);

/// [clusters, D]: the point of each cluster whose distances to the others,
/// weighted by their probabilities, have the least sum.
[[nodiscard]] Array findMedoids(Stream &stream, const View &points,
                                const Hdbscan &fit,
                                const Progress &progress = {});

struct Memberships {
  /// [Q] of I32, and of the points' type.
  Array labels, probabilities;
};

/// The cluster that each query would join, if it changed none. `index` is of
/// the points of the fit, each of which gets its own label again.
[[nodiscard]] Memberships
assignToClusters(Stream &stream, const NeighborIndex &index, const Hdbscan &fit,
                 const View &queries, const Progress &progress = {});

struct GrownTree {
  /// [N - 1, 2] of I32: a point of the tree so far, and the one that joins it.
  Array ends;
  /// [N - 1] of F64.
  Array weights;
};

/// The minimum spanning tree of a connected graph of N `points`, in the order
/// in which Prim's algorithm grows it from point 0. The graph's edges have
/// `ends` [E, 2] of I32 and `weights` [E] of F64. Ties go to the lowest new
/// point, and then to the earliest old one, as in scikit-learn's HDBSCAN. It is
/// found on the host.
[[nodiscard]] GrownTree growTree(Stream &stream, int64_t points,
                                 const View &ends, const View &weights);

struct DbscanOptions {
  /// Points at this distance or less are neighbours.
  double radius = 0.5;
  /// A core point has so many neighbours, itself included, or so much weight.
  int64_t minSamples = 5;
  /// [N], of the points' type.
  std::optional<View> weights;
  Metric metric = Metric::Euclidean;
  Progress progress;
};

struct Dbscan {
  /// [N] of I32, or -1 for noise. Clusters are numbered by their first core
  /// points, and a point on the border of several has the first.
  Array labels;
  /// The I64 rows of the core points, in order.
  Array cores;
};

[[nodiscard]] Dbscan dbscan(Stream &stream, const View &points,
                            const DbscanOptions &options = {});

} // namespace dspk::cluster

#endif // DSPK_DENSITY_H
