// What the runtime asks of a driver.
//
// The runtime has checked every argument by the time it gets here, and does
// the pooling, tuning and fork detection. A driver reports failure by throwing
// dspk::Error; destructors never throw. Any thread may make any call, and calls
// may overlap, except that those on one Queue do not. Drivers and Devices are
// never destroyed, and nothing made before a fork is used or destroyed after
// it, the CPU's objects apart.

#ifndef DSPK_RUNTIME_DRIVERS_DRIVER_H
#define DSPK_RUNTIME_DRIVERS_DRIVER_H

#include "dspk/Device.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace dspk::driver {

/// A byte of device memory, as kernels see it. It may point anywhere inside an
/// allocation, so a driver that copies by handle (Vulkan) looks the handle up
/// among its allocations. CUDA and HIP also get the application's pointers.
using Address = uint64_t;

/// The bits of schema::Feature.
enum Feature : uint32_t {
  kFloat64 = 1,
  kInt16 = 2,
  kInt8 = 4,
  kSubgroupShuffle = 8,
  kInt64Atomics = 16,
  kGroupedProducts = 32,
};

/// What a variant needs of a device; see Variant in Pack.fbs.
struct Requirements {
  std::string_view target;
  uint32_t threads = 1;
  uint32_t fastMemoryBytes = 0;
  /// 0 for any.
  uint32_t subgroupSize = 0;
  uint32_t features = 0;
  /// Whether each Launch says how much fast memory it needs.
  bool launchSizesMemory = false;
};

/// A field of the parameter block.
struct Field {
  uint16_t offset = 0;
  uint8_t bytes = 0;
};

/// The largest parameter block, and so also a bound on its number of fields.
inline constexpr size_t kMaxParameterBytes = 1024;

/// A variant's code. All that it refers to lasts only for Device::load.
struct Code {
  /// Decompressed, aligned to 8 and followed by a NUL that is not counted.
  std::span<const std::byte> bytes;
  uint64_t hash = 0;
  std::string entry;
  Requirements requirements;
  /// In order of offset.
  std::span<const Field> fields;
  uint32_t parameterBytes = 0;
  /// The field that holds a dispatch's first block, if the code has one. It is
  /// zero in a Launch; a driver that splits the launch sets it in its own copy.
  std::optional<Field> firstBlock;
};

/// Loaded code. It is destroyed only after the work that uses it has finished.
class Program {
public:
  virtual ~Program() = default;
};

struct Launch {
  const Program *program = nullptr;
  /// The filled block, aligned to 16. It lasts only for the call.
  std::span<const std::byte> parameters;
  /// Positive, and possibly more than one dispatch can hold.
  int64_t blocks = 0;
  /// The fast memory of each block, if the code declares none.
  uint32_t heldBytes = 0;
};

// Copies and fills have any alignment and at least one byte. The two ranges of
// a copy are disjoint.

struct Copy {
  Address source = 0;
  Address destination = 0;
  size_t bytes = 0;
};

struct Fill {
  Address destination = 0;
  uint8_t value = 0;
  size_t bytes = 0;
};

using Command = std::variant<Launch, Copy, Fill>;

/// Commands made ready to be queued many times, also while an earlier replay
/// is pending. It is destroyed only after its replays have finished.
class Graph {
public:
  virtual ~Graph() = default;
};

/// It may be signalled again, or destroyed, while a signal or a wait is
/// pending. Its methods are called only once it has been signalled, and must
/// make progress without a further call on the queue.
class Event {
public:
  virtual ~Event() = default;
  virtual bool isDone() = 0;
  virtual void synchronize() = 0;
  /// Both events are done.
  virtual double secondsSince(Event &start) = 0;
};

/// Each command sees the effects of all earlier ones. A queue is synchronized
/// before it is destroyed.
class Queue {
public:
  virtual ~Queue() = default;

  /// The hot path: it should not allocate.
  virtual void launch(const Launch &launch) = 0;
  virtual void copy(const Copy &copy) = 0;
  virtual void fill(const Fill &fill) = 0;
  /// Unless `source` lies in pinned memory, it may be reused on return.
  virtual void upload(const void *source, Address destination,
                      size_t bytes) = 0;
  /// The bytes have arrived once the queue is synchronized or a later event is
  /// done.
  virtual void download(Address source, void *destination, size_t bytes) = 0;
  virtual void replay(Graph &graph) = 0;

  virtual void signal(Event &event) = 0;
  /// Waits for the event's latest signal, from any queue of this device.
  virtual void wait(Event &event) = 0;
  virtual void synchronize() = 0;

  virtual void *nativeHandle() { return nullptr; }
};

class Device {
public:
  virtual ~Device() = default;

  /// The runtime fills in `name` and `driver`.
  virtual DeviceInfo info() const = 0;

  /// 0 if code for `target` cannot run here; otherwise higher for a closer
  /// match (sm_90 over sm_75).
  virtual int rankTarget(std::string_view target) const = 0;

  /// Why a variant of an accepted target cannot run, as a clause ("it needs
  /// 64-bit floats, which the device lacks"), or "" if it can. `iterations`
  /// bounds one thread's loop iterations in this launch, and is absent if the
  /// data decide. Not on the hot path.
  virtual std::string whyUnfit(const Requirements &requirements,
                               std::optional<int64_t> iterations) const = 0;

  virtual std::unique_ptr<Program> load(const Code &code) = 0;

  /// At least one byte, aligned to 256. Throws ErrorCode::OutOfMemory, and
  /// stays usable, if there is no room.
  virtual Address allocate(size_t bytes) = 0;
  /// No queued work uses the memory.
  virtual void free(Address address) noexcept = 0;
  /// Host memory for fast copies, aligned to 64, under the same rules.
  virtual void *allocatePinned(size_t bytes) = 0;
  virtual void freePinned(void *memory) noexcept = 0;

  virtual std::unique_ptr<Queue> createQueue() = 0;
  /// Wraps the application's stream without owning it, or throws
  /// ErrorCode::Unsupported.
  virtual std::unique_ptr<Queue> adoptQueue(void *nativeStream) = 0;
  /// One that can be timed.
  virtual std::unique_ptr<Event> createEvent() = 0;
  /// `commands` is not empty, runs in order, and lasts only for the call. Its
  /// programs and memory outlive the graph.
  virtual std::unique_ptr<Graph>
  createGraph(std::span<const Command> commands) = 0;

  virtual void *nativeHandle() { return nullptr; }
};

class Driver {
public:
  virtual ~Driver() = default;

  /// The devices by index, found without opening them. One that cannot be used
  /// has an `unavailableReason`. The runtime fills in `name` and `driver`.
  virtual std::vector<DeviceInfo> enumerate() = 0;
  /// Called once for an available device, unless it throws.
  virtual std::unique_ptr<Device> open(size_t index) = 0;
  /// Works in the application's context without owning it, or throws
  /// ErrorCode::Unsupported.
  virtual std::unique_ptr<Device> adopt(void *context) = 0;
};

// Each is called when its driver is first needed. If the vendor's library or
// any device is missing, it throws ErrorCode::Unavailable with what to check.
std::unique_ptr<Driver> createCpuDriver();
std::unique_ptr<Driver> createCudaDriver();
std::unique_ptr<Driver> createHipDriver();
std::unique_ptr<Driver> createVulkanDriver();

/// Adds a driver, such as a test double, under a new name. Its devices can be
/// listed and opened, but are never preferred.
void registerDriver(std::string name,
                    std::function<std::unique_ptr<Driver>()> create);

} // namespace dspk::driver

#endif // DSPK_RUNTIME_DRIVERS_DRIVER_H
