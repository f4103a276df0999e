// How well labels part their points. The rules of dspk/Cluster.h apply.

#ifndef DSPK_SILHOUETTE_H
#define DSPK_SILHOUETTE_H

#include "dspk/Buffer.h"
#include "dspk/Progress.h"
#include "dspk/Stream.h"

namespace dspk::cluster {

/// [N]: (b - a) / max(a, b), where a is a point's mean distance to the others
/// of its cluster, and b the least such mean for another cluster. A point that
/// is alone gets 0.
///
/// `labels` is [N] of I32 or I64. Each value is a cluster, even -1, and there
/// must be 2 to N - 1 of them. The time grows as N squared.
[[nodiscard]] Array silhouettes(Stream &stream, const View &points,
                                const View &labels,
                                const Progress &progress = {});

/// Their mean.
[[nodiscard]] double silhouetteScore(Stream &stream, const View &points,
                                     const View &labels,
                                     const Progress &progress = {});

} // namespace dspk::cluster

#endif // DSPK_SILHOUETTE_H
