// The tree in which graph clustering merges one problem's labels.

#ifndef DSPK_LIB_CLUSTER_MERGETREE_H
#define DSPK_LIB_CLUSTER_MERGETREE_H

#include <cstdint>
#include <span>
#include <vector>

namespace dspk::cluster::detail {

struct MergeTree {
  struct Node {
    /// Of a leaf, -1.
    int32_t left = -1, right = -1;
    /// The links between its halves, over those that chance would give.
    double affinity = 0;
    /// Its leaves are consecutive in `order`.
    int32_t firstLeaf = 0, leaves = 1;
  };

  /// `links[p * count + q]` go from points labelled p to landmarks labelled q.
  /// Only labels that `points` counts any of become leaves.
  MergeTree(std::span<const int32_t> links, std::span<const int32_t> points);

  /// The root is the last.
  std::vector<Node> nodes;
  /// The label of each leaf, from left to right.
  std::vector<int32_t> order;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_MERGETREE_H
