#include "lib/spikes/stages/Correlator.h"

#include "fir_bank.dspk.h"
#include "lib/support/Teams.h"

namespace dspk::spikes::detail {

/// A slab's correlations take a workspace for each team of a unit, up to so
/// many bytes. More make fewer launches, and miss the cache or cost memory.
static constexpr int64_t kMostSlabBytes = 1 << 30;
/// Slabs are a multiple of this long, which fills the filter's tiles.
static constexpr int64_t kSlabStep = 384;

Correlator::Correlator(Stream &stream, const std::vector<float> &waveforms,
                       int64_t length)
    : taps(stream, ElementType::F32, {std::ssize(waveforms) / length, length}) {
  stream.copy(View::of(waveforms).reshape(taps.view().shape()).reverse(1),
              taps);
}

void Correlator::forEachSlab(
    Stream &stream, const View &batch,
    const std::function<void(const View &, int64_t, int64_t)> &use) {
  int64_t filters = taps.view().shape()[0], half = taps.view().shape()[1] / 2,
          channels = batch.shape()[0], samples = batch.shape()[1];
  Device device = stream.device();
  int64_t bytes = std::min(dspk::detail::workspaceBytes(device) *
                               dspk::detail::teamsPerUnit(device),
                           kMostSlabBytes);
  int64_t steps = bytes / (filters * channels * kSlabStep * 4);
  int64_t length = std::min(std::max<int64_t>(steps, 1) * kSlabStep, samples);
  Array slab(stream, ElementType::F32, {filters, channels, length});
  for (int64_t next = 0; next < samples; next += length) {
    // The last slab overlaps the one before, so that all have one shape.
    int64_t begin = std::min(next, samples - length), end = begin + length;
    int64_t before = std::max<int64_t>(half - begin, 0),
            after = std::max<int64_t>(end + half - samples, 0);
    kernels::firBank(
        stream,
        batch.slice(1, begin - half + before, end + half - after).transpose(),
        taps, slab.view().transpose(1, 2), before, after);
    use(slab, begin, end);
  }
}

} // namespace dspk::spikes::detail
