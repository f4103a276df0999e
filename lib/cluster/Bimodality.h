// Whether two groups of points are two modes, along the axis that best parts
// them.

#ifndef DSPK_LIB_CLUSTER_BIMODALITY_H
#define DSPK_LIB_CLUSTER_BIMODALITY_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

struct Halves {
  View left, right;
};

/// For each pair, one less the depth of the valley between the groups, as a
/// share of the lower peak. NaN if there is none. It waits twice for all.
std::vector<double> measureBimodality(Stream &stream,
                                      std::span<const Halves> pairs);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_BIMODALITY_H
