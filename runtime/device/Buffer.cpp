#include "dspk/Buffer.h"

#include "dspk/Verify.h"
#include "runtime/device/DeviceState.h"
#include "runtime/device/Geometry.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/tuner/Audit.h"

namespace dspk {

using namespace detail;

/// Makes every number NaN, or -1, so that a result which depends on memory that
/// nothing wrote is wrong.
static void poison(Stream &stream, const Buffer &buffer) {
  if (!stateOf(stream).recording())
    verify::fill(stream, buffer, verify::Poison::Nan);
}

Buffer::Buffer(Stream &stream, size_t bytes)
    : block(stateOf(stream).device.pool.allocate(bytes, &stateOf(stream))),
      byteCount(bytes) {
  if (Audit::current())
    poison(stream, *this);
}

Buffer::Buffer(Device device, size_t bytes)
    : block(stateOf(device).pool.allocate(bytes, nullptr)), byteCount(bytes) {
  if (Audit::current()) {
    poison(device.defaultStream(), *this);
    stateOf(device.defaultStream()).drain();
  }
}

Buffer Buffer::pinned(Device device, size_t bytes) {
  Buffer buffer;
  buffer.block = stateOf(device).pool.allocatePinned(bytes);
  buffer.byteCount = bytes;
  return buffer;
}

Buffer::Buffer(Buffer &&other) noexcept
    : block(std::exchange(other.block, nullptr)),
      byteCount(std::exchange(other.byteCount, 0)) {}

Buffer &Buffer::operator=(Buffer &&other) noexcept {
  Buffer taken(std::move(other));
  std::swap(block, taken.block);
  std::swap(byteCount, taken.byteCount);
  return *this;
}

Buffer::~Buffer() {
  if (!block)
    return;
  ++block->generation;
  block->pool->release(block);
}

Device Buffer::device() const {
  return block && !block->pinned ? block->pool->device.handle() : Device::cpu();
}

View Buffer::view(ElementType type, const Dims &shape, const Dims &strides,
                  int64_t offset) const {
  driver::Address base = block ? block->address : 0;
  View view(reinterpret_cast<void *>(base + offset * sizeOf(type)), type, shape,
            strides, device());
  int64_t capacity = byteCount / sizeOf(type);
  Extent extent = extentOf(view);
  if (offset < -extent.begin || offset > capacity - extent.end)
    reject("an array of shape {} and strides {} at offset {} does not fit in a "
           "buffer of {} elements of {}",
           toString(shape), toString(view.strides()), offset, capacity,
           toString(type));
  if (block) {
    Internals::block(view) = block;
    Internals::generation(view) = block->generation;
  }
  return view;
}

Array::Array(Stream &stream, ElementType type, const Dims &shape,
             const Dims &strides) {
  Extent extent =
      extentOf(shape, strides.empty() ? rowMajorStrides(shape) : strides);
  storage = Buffer(stream, extent.size() * sizeOf(type));
  array = storage.view(type, shape, strides, -extent.begin);
}

Array Array::copyOf(Stream &stream, const View &source) {
  Array copy(stream, source.type(), source.shape(), denseStridesLike(source));
  stream.copy(source, copy);
  return copy;
}

} // namespace dspk
