// What follows from where the channels are.

#ifndef DSPK_LIB_SPIKES_STAGES_GEOMETRY_H
#define DSPK_LIB_SPIKES_STAGES_GEOMETRY_H

#include "dspk/SpikeStages.h"

namespace dspk::spikes::detail {

inline double squaredDistance(io::Position a, io::Position b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/// For each of `places`, its `count` nearest `among`, or all if there are
/// fewer. Of two equally far, the lower comes first.
Anchors listNearest(std::vector<io::Position> places,
                    std::span<const io::Position> among, int64_t count);

/// The points that regions of the probe are gathered around.
std::vector<io::Position> placeRegions(const Channels &channels,
                                       const Parameters &parameters);

/// The height of the tallest stretch of a shank that has no gap over `gap`.
double tallestStretch(const Channels &channels, double gap);

/// Smooths by a Gaussian of `width` elements, reflected at the ends.
std::vector<double> smooth(std::span<const double> values, double width);

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_GEOMETRY_H
