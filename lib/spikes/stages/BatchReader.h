// Bringing a recording's batches to a device, as they are stored.

#ifndef DSPK_LIB_SPIKES_STAGES_BATCHREADER_H
#define DSPK_LIB_SPIKES_STAGES_BATCHREADER_H

#include "dspk/Spikes.h"
#include "dspk/WorkAhead.h"

#include <future>

namespace dspk::spikes::detail {

class BatchReader {
public:
  BatchReader(Device device, const io::Reader &recording,
              const Parameters &parameters);

  /// Hands `use` the batch with its margins, on the stream's device. While a
  /// GPU works on it, batch `next` is read unless that is negative. The tuner
  /// is told to expect batches that far apart, up to the recording's end.
  void read(Stream &stream, int64_t index, int64_t next,
            const std::function<void(const View &)> &use);

private:
  struct Slot {
    explicit Slot(Device device) : uploaded(device) {}
    Buffer memory;
    View rows;
    Event uploaded;
  };

  void fill(Slot &slot, int64_t index) const;

  const io::Reader &recording;
  int64_t step, margin;
  std::array<Slot, 2> slots;
  WorkAhead work;
  size_t current = 0;
  int64_t aheadIndex = -1;
  /// Last, so that it ends before the slots go.
  std::future<void> ahead;
};

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_BATCHREADER_H
