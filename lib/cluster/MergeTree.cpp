#include "lib/cluster/MergeTree.h"

#include <Eigen/Core>

namespace dspk::cluster::detail {

/// Keeps labels without links from dividing by zero.
static constexpr double kChanceFloor = 0.001;

MergeTree::MergeTree(std::span<const int32_t> links,
                     std::span<const int32_t> points) {
  std::vector<int32_t> labels;
  for (int32_t label = 0; label < std::ssize(points); ++label)
    if (points[label] > 0)
      labels.push_back(label);
  auto count = static_cast<int32_t>(labels.size());
  using Counts =
      Eigen::Matrix<int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::MatrixXd actual =
      Eigen::Map<const Counts>(links.data(), std::ssize(points),
                               std::ssize(points))(labels, labels)
          .cast<double>();
  Eigen::MatrixXd chance = (actual.rowwise().sum() * actual.colwise().sum() /
                            std::max(actual.sum(), 1.0))
                               .array() +
                           kChanceFloor;
  actual += actual.transpose().eval();
  chance += chance.transpose().eval();

  // A merged node takes the row and column of its left half.
  nodes.resize(count);
  std::vector<int32_t> live(count), nodeOf(count);
  for (int32_t row = 0; row < count; ++row)
    live[row] = nodeOf[row] = row;
  while (live.size() > 1) {
    int32_t left = 0, right = 0;
    double best = -1;
    for (int32_t p : live)
      for (int32_t q : live)
        if (p < q && actual(q, p) > best * chance(q, p))
          std::tie(best, left, right) =
              std::tuple(actual(q, p) / chance(q, p), p, q);
    for (Eigen::MatrixXd *matrix : {&actual, &chance}) {
      matrix->row(left) += matrix->row(right);
      matrix->col(left) += matrix->col(right);
    }
    nodes.push_back({nodeOf[left], nodeOf[right], best, 0,
                     nodes[nodeOf[left]].leaves + nodes[nodeOf[right]].leaves});
    nodeOf[left] = static_cast<int32_t>(nodes.size()) - 1;
    std::erase(live, right);
  }

  order.resize(count);
  for (size_t i = nodes.size(); i-- > 0;) {
    const Node &node = nodes[i];
    if (node.left < 0) {
      order[node.firstLeaf] = labels[i];
      continue;
    }
    nodes[node.left].firstLeaf = node.firstLeaf;
    nodes[node.right].firstLeaf = node.firstLeaf + nodes[node.left].leaves;
  }
}

} // namespace dspk::cluster::detail
