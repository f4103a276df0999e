// Labels by modularity on the graph of points and landmarks.

#ifndef DSPK_LIB_CLUSTER_ASSIGNMENT_H
#define DSPK_LIB_CLUSTER_ASSIGNMENT_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

struct Assignment {
  /// [slots] of I32.
  Array labels;
  /// For each problem, the points of each label, and the links between labels.
  std::vector<int32_t> points, links;
  /// The labels that the largest problem starts from.
  int64_t width;
};

Assignment assign(Stream &stream, const Tiles &points, const Layout &layout,
                  const GraphOptions &options);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_ASSIGNMENT_H
