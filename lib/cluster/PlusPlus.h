// Greedy k-means++ for one problem.

#ifndef DSPK_LIB_CLUSTER_PLUSPLUS_H
#define DSPK_LIB_CLUSTER_PLUSPLUS_H

#include "lib/cluster/Sample.h"

namespace dspk::cluster::detail {

/// The rows of the seeds, as I64. The points must be finite, and the options'
/// weights are not read.
Array pickSeeds(Stream &stream, const Sample &points, int64_t clusters,
                const SeedOptions &options);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_PLUSPLUS_H
