#include "runtime/device/DeviceState.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"

#include <cstdlib>

namespace dspk {
namespace detail {

static constinit std::atomic<bool> exiting = false;

static DeviceInfo named(DeviceInfo info, const std::string &driverName,
                        const std::string &name) {
  info.driver = driverName;
  info.name = name;
  return info;
}

DeviceState::DeviceState(std::unique_ptr<driver::Device> device,
                         const std::string &driverName, const std::string &name)
    : info(named(device->info(), driverName, name)), isCpu(driverName == "cpu"),
      backend(std::move(device)) {
  // This runs before the vendor's library shuts down, and so before the
  // destructors of any older statics that hold packs or buffers.
  if (!isCpu)
    std::atexit([] { exiting = true; });
}

bool DeviceState::isUsable() const {
  return isCpu || (openedIn == forkEpoch() && !exiting);
}

void failAfterFork(std::string_view name) {
  fail(ErrorCode::Unavailable,
       "{} cannot be used in this process, which was forked after its driver "
       "started; use the CPU here, fork earlier, or spawn a new process",
       name);
}

void DeviceState::checkUsable() const {
  if (isUsable())
    return;
  if (exiting)
    fail(ErrorCode::Unavailable, "{} cannot be used while the process exits",
         info.name);
  failAfterFork(info.name);
}

Stream DeviceState::makeStream(std::unique_ptr<driver::Queue> queue) {
  auto stream = std::make_shared<StreamState>(*this, std::move(queue));
  {
    auto lock = lockTables();
    std::erase_if(streams, [](const auto &old) { return old->isClosed(); });
    streams.push_back(stream);
  }
  // The handles are counted apart from the pool's references, so that the last
  // handle closes the stream.
  return Internals::make<Stream>(std::shared_ptr<StreamState>(
      stream.get(), [stream](StreamState *) { stream->close(); }));
}

Stream &DeviceState::defaultStream() {
  if (!sharedStream) {
    auto *fresh = new Stream(handle());
    Stream *none = nullptr;
    if (!sharedStream.compare_exchange_strong(none, fresh))
      delete fresh;
  }
  return *sharedStream;
}

void DeviceState::drainStreams() noexcept {
  if (isCpu)
    return;
  auto lock = lockTables();
  auto snapshot = streams;
  lock.unlock();
  for (const auto &stream : snapshot)
    stream->drain();
}

} // namespace detail

const DeviceInfo &Device::info() const { return state->info; }
bool Device::isCpu() const { return state->isCpu; }

bool Device::supports(std::string_view target) const {
  return state->driver().rankTarget(target) > 0;
}

Stream &Device::defaultStream() const { return state->defaultStream(); }
MemoryStats Device::memoryStats() const { return state->pool.stats(); }
void Device::trimMemory() const { state->pool.trim(); }
void *Device::nativeHandle() const { return state->driver().nativeHandle(); }

} // namespace dspk
