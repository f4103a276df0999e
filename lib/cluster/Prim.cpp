// Prim's algorithm on a sparse graph.

#include "dspk/Density.h"
#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <numeric>
#include <queue>

namespace dspk::cluster {

using dspk::detail::reject;

GrownTree growTree(Stream &stream, int64_t points, const View &ends,
                   const View &weights) {
  if (points < 1 || points > INT32_MAX)
    reject("growTree: cannot join {} points", points);
  int64_t count = weights.elementCount();
  dspk::detail::checkArray("growTree", "weights", weights, ElementType::F64,
                           {count});
  dspk::detail::checkArray("growTree", "ends", ends, ElementType::I32,
                           {count, 2});
  std::vector pointAt = dspk::detail::download<int32_t>(stream, ends);
  std::vector weightOf = dspk::detail::download<double>(stream, weights);

  // Each point's edges lie together, from first[point] on.
  struct Link {
    double weight;
    int32_t point;
  };
  std::vector<size_t> first(points + 1);
  for (int32_t point : pointAt) {
    if (point < 0 || point >= points)
      reject("growTree: an edge ends at {}, but there are {} points", point,
             points);
    ++first[point];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<Link> links(pointAt.size());
  for (size_t end = 0; end < pointAt.size(); ++end)
    links[--first[pointAt[end]]] = {weightOf[end / 2], pointAt[end ^ 1]};

  using Candidate = std::pair<double, int32_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  std::vector<Link> lightest(points, {INFINITY, 0});
  std::vector<bool> isJoined(points);
  std::vector<int32_t> grownEnds;
  std::vector<double> grownWeights;
  for (queue.emplace(0, 0); !queue.empty();) {
    auto [weight, point] = queue.top();
    queue.pop();
    if (isJoined[point])
      continue;
    isJoined[point] = true;
    if (point != 0) {
      grownEnds.insert(grownEnds.end(), {lightest[point].point, point});
      grownWeights.push_back(weight);
    }
    for (size_t at = first[point]; at < first[point + 1]; ++at) {
      Link link = links[at];
      if (!isJoined[link.point] && link.weight < lightest[link.point].weight) {
        lightest[link.point] = {link.weight, point};
        queue.emplace(link.weight, link.point);
      }
    }
  }
  if (std::ssize(grownWeights) != points - 1)
    reject("growTree: the edges of finite weight join only {} of {} points",
           grownWeights.size() + 1, points);
  return {dspk::detail::upload(stream, grownEnds, {points - 1, 2}),
          dspk::detail::upload(stream, grownWeights)};
}

} // namespace dspk::cluster
