// Joins again the pieces into which a cut of the merge tree has parted one
// cluster. The tree may join the tails of two clusters before their bodies, and
// then no cut parts those two without parting each.

#ifndef DSPK_LIB_CLUSTER_REUNION_H
#define DSPK_LIB_CLUSTER_REUNION_H

#include "lib/cluster/Tiles.h"

#include <Eigen/Core>

namespace dspk::cluster::detail {

/// For each piece, the first piece of its cluster. `links` counts those from
/// each piece to each.
std::vector<size_t> reunite(Stream &stream, std::span<const View> pieces,
                            Eigen::MatrixXd links);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_REUNION_H
