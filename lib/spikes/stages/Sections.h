// What the sorter asks of the probe's sections, beside clusterSpikes.

#ifndef DSPK_LIB_SPIKES_STAGES_SECTIONS_H
#define DSPK_LIB_SPIKES_STAGES_SECTIONS_H

#include "dspk/SpikeStages.h"

namespace dspk::spikes::detail {

/// The spikes of the sections that have too few to cluster.
int64_t countUnclustered(const Spikes &spikes, const Anchors &anchors,
                         const Channels &channels,
                         const Parameters &parameters);

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_SECTIONS_H
