// The first step of both kinds of template matching.

#ifndef DSPK_LIB_SPIKES_STAGES_CORRELATOR_H
#define DSPK_LIB_SPIKES_STAGES_CORRELATOR_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::spikes::detail {

/// Correlates every channel of a batch with a few waveforms, a slab of time at
/// once so that a CPU uses the result while it is in the cache.
class Correlator {
public:
  /// `waveforms` is [K, length].
  Correlator(Stream &stream, const std::vector<float> &waveforms,
             int64_t length);

  /// `use` gets [K, C, end - begin]: the correlations centred on those columns,
  /// with zeros beyond the batch.
  void forEachSlab(Stream &stream, const View &batch,
                   const std::function<void(const View &correlations,
                                            int64_t begin, int64_t end)> &use);

private:
  Array taps;
};

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_CORRELATOR_H
