// Density is measured as lambda, the reciprocal of a distance.

#include "lib/cluster/Hierarchy.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace dspk::cluster::detail {

namespace {

constexpr int32_t kNone = -1;

/// Nodes 0 to N - 1 are points, and N + i is what edge i joins.
struct Dendrogram {
  struct Node {
    int32_t size = 1, left = kNone, right = kNone;
  };

  explicit Dendrogram(std::span<const TreeEdge> tree)
      : nodes(2 * tree.size() + 1) {
    std::vector<int32_t> above(nodes.size());
    std::iota(above.begin(), above.end(), 0);
    auto findTop = [&](int32_t node) {
      while (above[node] != node)
        node = above[node] = above[above[node]];
      return node;
    };
    auto next = static_cast<int32_t>(tree.size() + 1);
    for (const TreeEdge &edge : tree) {
      int32_t left = findTop(edge.low), right = findTop(edge.high);
      nodes[next] = {nodes[left].size + nodes[right].size, left, right};
      above[left] = above[right] = next++;
    }
  }

  std::vector<Node> nodes;
};

/// A cluster lasts until it splits into two that are both large enough.
/// Children come after their parents.
struct CondensedTree {
  struct Cluster {
    int32_t parent = kNone;
    double birth = 0;
    /// The sum over its points of how long they stay, and the last to leave.
    double stability = 0, death = 0;
    bool isLeaf = true;
  };
  /// Where and when a node falls out, or for now the cluster that it is in.
  struct Exit {
    int32_t cluster = 0;
    std::optional<double> lambda;
  };

  CondensedTree(std::span<const TreeEdge> tree, int64_t minSize);

  std::vector<Cluster> clusters = {{}};
  std::vector<Exit> exits;
};

CondensedTree::CondensedTree(std::span<const TreeEdge> tree, int64_t minSize) {
  Dendrogram dendrogram(tree);
  const auto &nodes = dendrogram.nodes;
  exits.resize(nodes.size());
  for (size_t edge = tree.size(); edge-- > 0;) {
    size_t number = tree.size() + 1 + edge;
    const Dendrogram::Node &node = nodes[number];
    Exit own = exits[number];
    double lambda = tree[edge].weight > 0 ? 1 / tree[edge].weight : INFINITY;
    // Copies of a point never part, whatever their number.
    bool splits =
        std::min(nodes[node.left].size, nodes[node.right].size) >= minSize;
    for (int32_t child : {node.left, node.right}) {
      exits[child] = own;
      if (own.lambda ||
          (!splits && std::isfinite(lambda) && nodes[child].size >= minSize))
        continue;
      Cluster &cluster = clusters[own.cluster];
      cluster.stability += (lambda - cluster.birth) * nodes[child].size;
      cluster.death = lambda;
      if (!splits || !std::isfinite(lambda)) {
        exits[child].lambda = lambda;
        continue;
      }
      cluster.isLeaf = false;
      exits[child].cluster = static_cast<int32_t>(clusters.size());
      clusters.push_back({own.cluster, lambda});
    }
  }
}

/// The root is never chosen. Of nested choices, the outermost counts.
std::vector<bool> choose(std::span<const CondensedTree::Cluster> clusters,
                         Selection selection) {
  std::vector<bool> chosen(clusters.size());
  std::vector<double> below(clusters.size());
  for (size_t i = clusters.size(); i-- > 1;) {
    chosen[i] = selection == Selection::Leaf
                    ? clusters[i].isLeaf
                    : clusters[i].stability >= below[i];
    below[clusters[i].parent] += std::max(clusters[i].stability, below[i]);
  }
  return chosen;
}

/// For each cluster, the outermost chosen one that it is or lies in.
std::vector<int32_t>
findOwners(std::span<const CondensedTree::Cluster> clusters,
           const std::vector<bool> &chosen) {
  std::vector<int32_t> owners(clusters.size(), kNone);
  for (size_t i = 1; i < clusters.size(); ++i) {
    owners[i] = owners[clusters[i].parent];
    if (owners[i] == kNone && chosen[i])
      owners[i] = static_cast<int32_t>(i);
  }
  return owners;
}

/// Also chooses the first ancestor born above `epsilon` of each that was born
/// below it.
void widen(std::span<const CondensedTree::Cluster> clusters, double epsilon,
           std::vector<bool> &chosen) {
  std::vector owners = findOwners(clusters, chosen);
  for (size_t i = 1; i < clusters.size(); ++i) {
    if (!std::cmp_equal(owners[i], i) || 1 / clusters[i].birth >= epsilon)
      continue;
    size_t top = i;
    while (clusters[top].parent != 0 && 1 / clusters[top].birth <= epsilon)
      top = clusters[top].parent;
    chosen[top] = true;
  }
}

} // namespace

void selectClusters(Hdbscan &result, const HdbscanOptions &options) {
  CondensedTree condensed(result.tree, options.minClusterSize);
  const auto &clusters = condensed.clusters;
  std::vector chosen = choose(clusters, options.selection);
  widen(clusters, options.selectionEpsilon, chosen);
  std::vector owners = findOwners(clusters, chosen);

  // Clusters are numbered by their first points.
  std::vector<int32_t> names(clusters.size(), kNone);
  int32_t named = 0;
  size_t points = result.tree.size() + 1;
  result.labels.assign(points, kNone);
  result.probabilities.assign(points, 0);
  for (size_t point = 0; point < points; ++point) {
    int32_t owner = owners[condensed.exits[point].cluster];
    if (owner == kNone)
      continue;
    if (names[owner] == kNone)
      names[owner] = named++;
    result.labels[point] = names[owner];
    double lambda = condensed.exits[point].lambda.value_or(0),
           death = clusters[owner].death;
    result.probabilities[point] = lambda >= death ? 1 : lambda / death;
  }
}

} // namespace dspk::cluster::detail
