#include "lib/spikes/stages/BatchReader.h"

#include <cstring>

namespace dspk::spikes::detail {

BatchReader::BatchReader(Device device, const io::Reader &recording,
                         const Parameters &parameters)
    : recording(recording), step(parameters.batchSize), margin(parameters.nt),
      slots{Slot(device), Slot(device)}, work(device) {
  Dims shape{step + 2 * margin, recording.info().channels};
  ElementType type = recording.info().type;
  for (Slot &slot : slots) {
    slot.memory = Buffer::pinned(device, shape[0] * shape[1] * sizeOf(type));
    slot.rows = slot.memory.view(type, shape);
  }
}

void BatchReader::read(Stream &stream, int64_t index, int64_t next,
                       const std::function<void(const View &)> &use) {
  int64_t last = (recording.info().samples - 1) / step;
  work.beginStep(next > index ? (last - index) / (next - index) : 0);
  if (stream.device().isCpu()) {
    fill(slots[0], index);
    return use(slots[0].rows);
  }
  std::future<void> early = std::move(ahead);
  if (early.valid())
    early.wait();
  current = 1 - current;
  Slot &slot = slots[current];
  if (early.valid() && aheadIndex == index)
    early.get();
  else
    fill(slot, index);

  aheadIndex = next;
  if (next >= 0)
    ahead = std::async(
        std::launch::async,
        [this, next, &other = slots[1 - current]] { fill(other, next); });
  Array copy = Array::copyOf(stream, slot.rows);
  stream.signal(slot.uploaded);
  use(copy);
}

/// Beyond the recording's ends, its first and last samples repeat.
void BatchReader::fill(Slot &slot, int64_t index) const {
  slot.uploaded.synchronize();
  int64_t first = index * step - margin, length = slot.rows.shape()[0];
  int64_t begin = std::max<int64_t>(-first, 0),
          end = std::min(length, recording.info().samples - first);
  recording.read(first + begin, slot.rows.slice(0, begin, end));
  size_t bytes = slot.rows.shape()[1] * sizeOf(slot.rows.type());
  auto *rows = static_cast<char *>(slot.rows.address());
  for (int64_t row = 0; row < length; ++row)
    if (int64_t source = std::clamp(row, begin, end - 1); source != row)
      std::memcpy(rows + row * bytes, rows + source * bytes, bytes);
}

} // namespace dspk::spikes::detail
