// From a minimum spanning tree to the clusters of HDBSCAN, on the host.

#ifndef DSPK_LIB_CLUSTER_HIERARCHY_H
#define DSPK_LIB_CLUSTER_HIERARCHY_H

#include "dspk/Cluster.h"

namespace dspk::cluster::detail {

/// Sets the labels, probabilities and lives of `result` from its tree.
void selectClusters(Hdbscan &result, const HdbscanOptions &options);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_HIERARCHY_H
