// Density is measured as lambda, the reciprocal of a distance.

#include "lib/cluster/Hierarchy.h"

#include <cmath>
#include <utility>

namespace dspk::cluster::detail {

namespace {

constexpr int32_t kNone = -1;

/// Nodes 0 to N - 1 are points, and N + i is what edge i joins. Edges of equal
/// weight join at once, in whatever order they are listed: the *parts* of a
/// node are its highest descendants of less weight.
struct Dendrogram {
  struct Node {
    int32_t size = 1, left = kNone, right = kNone;
    /// The parts that are large enough to be clusters.
    int32_t largeParts = 0;
    double weight = -1;
  };

  Dendrogram(std::span<const TreeEdge> tree, int64_t minSize)
      : nodes(2 * tree.size() + 1) {
    // For each point, another of its set, or else the set's node, inverted.
    std::vector<int32_t> above(tree.size() + 1);
    for (size_t point = 0; point < above.size(); ++point)
      above[point] = ~static_cast<int32_t>(point);
    auto findRoot = [&](int32_t point) {
      for (; above[point] >= 0; point = above[point])
        if (int32_t higher = above[above[point]]; higher >= 0)
          above[point] = higher;
      return point;
    };
    auto next = static_cast<int32_t>(above.size());
    for (const TreeEdge &edge : tree) {
      int32_t root = findRoot(edge.low), other = findRoot(edge.high);
      Node &node =
          nodes[next] = {0, ~above[root], ~above[other], 0, edge.weight};
      for (const Node &child : {nodes[node.left], nodes[node.right]}) {
        node.size += child.size;
        node.largeParts += child.weight == node.weight ? child.largeParts
                                                       : child.size >= minSize;
      }
      if (nodes[node.left].size < nodes[node.right].size)
        std::swap(root, other);
      above[other] = root;
      above[root] = ~next++;
    }
  }

  std::vector<Node> nodes;
};

/// A cluster lasts until it splits into several that are large enough.
/// Children come after their parents.
struct CondensedTree {
  struct Cluster {
    int32_t parent = kNone;
    double birth = 0;
    int32_t size = 0;
    /// The sum over its points of how long they stay, and the last to leave.
    double stability = 0, death = 0;
    bool isLeaf = true;
  };
  /// Where and when a node falls out, or for now the cluster that it is in.
  struct Exit {
    int32_t cluster = 0;
    /// Whether the cluster splits at the node's weight.
    bool splits = false;
    /// 0 while it stays.
    double lambda = 0;
  };

  CondensedTree(std::span<const TreeEdge> tree, int64_t minSize);

  std::vector<Cluster> clusters = {{}};
  std::vector<Exit> exits;
};

CondensedTree::CondensedTree(std::span<const TreeEdge> tree, int64_t minSize) {
  Dendrogram dendrogram(tree, minSize);
  const auto &nodes = dendrogram.nodes;
  exits.resize(nodes.size());
  exits.back().splits = nodes.back().largeParts > 1;
  for (size_t number = nodes.size() - 1; number > tree.size(); --number) {
    const Dendrogram::Node &node = nodes[number];
    Exit own = exits[number];
    double lambda = node.weight > 0 ? 1 / node.weight : INFINITY;
    for (int32_t child : {node.left, node.right}) {
      const Dendrogram::Node &part = nodes[child];
      Exit &exit = exits[child] = own;
      if (own.lambda > 0 || part.weight == node.weight)
        continue;
      exit.splits = part.largeParts > 1;
      bool isLarge = part.size >= minSize;
      if (isLarge && !own.splits)
        continue;
      Cluster &cluster = clusters[own.cluster];
      cluster.stability += (lambda - cluster.birth) * part.size;
      cluster.death = lambda;
      if (!isLarge) {
        exit.lambda = lambda;
        continue;
      }
      cluster.isLeaf = false;
      // As in scikit-learn, the root counts only the points of its clusters.
      if (own.cluster == 0)
        cluster.size += part.size;
      exit.cluster = static_cast<int32_t>(clusters.size());
      clusters.push_back({own.cluster, lambda, part.size});
    }
  }
}

/// Of nested choices, the outermost counts.
std::vector<bool> choose(std::span<const CondensedTree::Cluster> clusters,
                         const HdbscanOptions &options) {
  std::vector<bool> chosen(clusters.size());
  std::vector<double> below(clusters.size());
  for (size_t i = clusters.size(); i-- > 0;) {
    const CondensedTree::Cluster &cluster = clusters[i];
    if (options.selection == Selection::Leaf)
      chosen[i] = cluster.isLeaf && i > 0;
    else
      chosen[i] = cluster.stability >= below[i] &&
                  cluster.size <= options.maxClusterSize.value_or(INT64_MAX) &&
                  (i > 0 || options.allowSingleCluster);
    if (i > 0)
      below[cluster.parent] += chosen[i] ? cluster.stability : below[i];
  }
  return chosen;
}

/// For each cluster, the outermost chosen one that it is or lies in.
std::vector<int32_t>
findOwners(std::span<const CondensedTree::Cluster> clusters,
           const std::vector<bool> &chosen) {
  std::vector<int32_t> owners(clusters.size(), kNone);
  for (size_t i = 0; i < clusters.size(); ++i) {
    if (i > 0)
      owners[i] = owners[clusters[i].parent];
    if (owners[i] == kNone && chosen[i])
      owners[i] = static_cast<int32_t>(i);
  }
  return owners;
}

/// Also chooses the first ancestor born above `epsilon` of each that was born
/// below it.
void widen(std::span<const CondensedTree::Cluster> clusters,
           const HdbscanOptions &options, std::vector<bool> &chosen) {
  double epsilon = options.selectionEpsilon;
  std::vector owners = findOwners(clusters, chosen);
  for (size_t i = 1; i < clusters.size(); ++i) {
    if (!std::cmp_equal(owners[i], i) || 1 / clusters[i].birth >= epsilon)
      continue;
    size_t top = i;
    while (top != 0 &&
           (clusters[top].parent != 0 || options.allowSingleCluster) &&
           1 / clusters[top].birth <= epsilon)
      top = clusters[top].parent;
    chosen[top] = true;
  }
}

} // namespace

void selectClusters(Hdbscan &result, const HdbscanOptions &options) {
  CondensedTree condensed(result.tree, options.minClusterSize);
  const auto &clusters = condensed.clusters;
  std::vector chosen = choose(clusters, options);
  widen(clusters, options, chosen);
  std::vector owners = findOwners(clusters, chosen);

  // A single cluster has only the points that stay to its end, or to epsilon.
  double rootLambda = options.selectionEpsilon > 0
                          ? 1 / options.selectionEpsilon
                          : clusters[0].death;

  // Clusters are numbered by their first points.
  std::vector<int32_t> names(clusters.size(), kNone);
  size_t points = result.tree.size() + 1;
  result.labels.assign(points, kNone);
  result.probabilities.assign(points, 0);
  for (size_t point = 0; point < points; ++point) {
    int32_t owner = owners[condensed.exits[point].cluster];
    double lambda = condensed.exits[point].lambda;
    if (owner == kNone || (owner == 0 && lambda < rootLambda))
      continue;
    double death = clusters[owner].death;
    if (names[owner] == kNone) {
      names[owner] = static_cast<int32_t>(result.lives.size());
      result.lives.push_back(
          {1 / (owner == 0 ? rootLambda : clusters[owner].birth), 1 / death});
    }
    result.labels[point] = names[owner];
    result.probabilities[point] = lambda >= death ? 1 : lambda / death;
  }
}

} // namespace dspk::cluster::detail
