// Finding and opening the processors that kernels run on.

#ifndef DSPK_DEVICE_H
#define DSPK_DEVICE_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dspk {

class Stream;
namespace detail {
struct Internals;
class DeviceState;
} // namespace detail

struct DeviceInfo {
  /// What Device::open takes: "cpu", "cuda:0", "vulkan:1".
  std::string name;
  /// "cpu", "cuda", "hip" or "vulkan".
  std::string driver;
  /// Why the device cannot be used; empty if it can. If it is not empty, the
  /// fields below may be.
  std::string unavailableReason;

  /// The maker's name for it.
  std::string model;
  std::string driverVersion;
  /// The `dspk-compile --target` that suits it best.
  std::string target;
  /// Cores or multiprocessors.
  unsigned units = 1;
  uint64_t memoryBytes = 0;
  /// The last level of cache, or 0 if unknown.
  uint64_t cacheBytes = 0;
  /// What a unit keeps to itself: a core's second level of cache, or the shared
  /// memory that a multiprocessor gives to one block.
  uint64_t fastMemoryBytes = 32 << 10;
  /// The F32 numbers that one thread's instruction takes.
  unsigned vectorLanes = 1;
  /// The threads that keep a unit busy while some of them wait for memory.
  unsigned residentThreads = 1024;
  /// Whether dspk can multiply matrices there on units made for that.
  bool hasMatrixUnits = false;
  /// About what the shortest launch takes, and the bytes that a unit moves in a
  /// second.
  double launchSeconds = 4e-6;
  double unitBytesPerSecond = 2e10;
  /// A GPU that is emulated on the CPU.
  bool software = false;

  bool available() const { return unavailableReason.empty(); }
};

/// The state of a device's memory pool.
struct MemoryStats {
  /// Held by live buffers and recordings.
  uint64_t usedBytes = 0;
  /// Taken from the driver: in use, or kept for reuse.
  uint64_t reservedBytes = 0;
  /// Allocations that have reached the driver. Constant in steady state.
  uint64_t driverAllocations = 0;
};

/// A handle, as cheap as a pointer. A device stays open until the process
/// ends, and any thread may use it.
class Device {
public:
  static Device cpu();

  /// Opens "cpu", or a driver with an optional index: "cuda", "cuda:1",
  /// "hip", "vulkan". Without an index, hardware is preferred to software.
  /// "auto" is preferred(). Opening a device again gives an equal handle.
  static Device open(std::string_view name);

  /// The device that DSPK_DEVICE names; else the first hardware GPU of CUDA,
  /// HIP and Vulkan; else the CPU.
  static Device preferred();

  /// Works inside the application's CUcontext ("cuda") or hipCtx_t ("hip"),
  /// which must outlive all that is made on the result. Each call gives a new
  /// device. The primary context needs no adopting: open() uses it.
  static Device adopt(std::string_view driver, void *context);

  /// Every device, the CPU first. A driver that offers none has one entry,
  /// which says why.
  static std::vector<DeviceInfo> list();

  const DeviceInfo &info() const;
  const std::string &name() const { return info().name; }
  bool isCpu() const;

  /// Whether code compiled for `target` runs here.
  bool supports(std::string_view target) const;

  /// The stream that the device shares among all who ask for it.
  Stream &defaultStream() const;

  MemoryStats memoryStats() const;
  /// Returns the pool's idle memory to the driver. May wait for streams.
  void trimMemory() const;

  /// The CUcontext, hipCtx_t or VkDevice; null for the CPU.
  void *nativeHandle() const;

  friend bool operator==(Device, Device) = default;

private:
  friend detail::Internals;
  explicit Device(detail::DeviceState *state) : state(state) {}

  detail::DeviceState *state;
};

/// The most threads that one CPU launch uses, the calling one included. It
/// starts as DSPK_NUM_THREADS, and never exceeds what the process's affinity
/// mask and cgroup quota allow.
unsigned threadLimit();
/// 0 restores the initial limit.
void setThreadLimit(unsigned threads);

} // namespace dspk

#endif // DSPK_DEVICE_H
