// What the sorter asks of the probe's regions, beside clusterSpikes.

#ifndef DSPK_LIB_SPIKES_STAGES_REGIONS_H
#define DSPK_LIB_SPIKES_STAGES_REGIONS_H

#include "dspk/SpikeStages.h"

namespace dspk::spikes::detail {

/// The spikes of the regions that have too few to cluster.
int64_t countUnclustered(const Spikes &spikes, const Anchors &anchors,
                         const Channels &channels,
                         const Parameters &parameters);

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_REGIONS_H
