// The host as a device. Its queue does each command before it returns.

#include "runtime/drivers/Driver.h"
#include "runtime/drivers/cpu/Host.h"
#include "runtime/drivers/cpu/SharedObject.h"
#include "runtime/drivers/cpu/ThreadPool.h"
#include "runtime/support/Diagnostics.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

namespace dspk::driver {

using detail::fail;

/// As on a GPU. It suits any vector, and wastes little.
static constexpr size_t kAllocationAlignment = 256;

/// Allocations of several huge pages ask for them, which saves page faults and
/// TLB misses on strided walks. For smaller ones they would waste memory.
static constexpr size_t kHugePageBytes = 2 << 20;
static constexpr size_t kMinHugeAllocation = 2 * kHugePageBytes;

static void *pointerTo(Address address) {
  return reinterpret_cast<void *>(address);
}

namespace {

struct CpuProgram : Program {
  explicit CpuProgram(const Code &code)
      : object(code.bytes, code.entry),
        entry(reinterpret_cast<schema::CpuEntry>(object.symbol(code.entry))),
        fastMemoryBytes(code.requirements.fastMemoryBytes) {}

  cpu::SharedObject object;
  schema::CpuEntry entry;
  size_t fastMemoryBytes;
};

struct CpuEvent : Event {
  using Clock = std::chrono::steady_clock;

  bool isDone() override { return true; }
  void synchronize() override {}
  double secondsSince(Event &start) override {
    return std::chrono::duration<double>(
               time.load() - static_cast<CpuEvent &>(start).time.load())
        .count();
  }

  std::atomic<Clock::time_point> time;
};

struct CpuGraph : Graph {
  explicit CpuGraph(std::span<const Command> source)
      : commands(source.begin(), source.end()) {
    for (Command &command : commands)
      if (auto *launch = std::get_if<Launch>(&command))
        launch->parameters = parameters.emplace_back(launch->parameters.begin(),
                                                     launch->parameters.end());
  }

  std::vector<Command> commands;
  std::vector<std::vector<std::byte>> parameters;
};

struct CpuQueue : Queue {
  void launch(const Launch &launch) override {
    const auto &program = static_cast<const CpuProgram &>(*launch.program);
    cpu::runJob({program.entry, launch.parameters.data(), launch.blocks,
                 program.fastMemoryBytes});
  }
  void copy(const Copy &copy) override {
    std::memcpy(pointerTo(copy.destination), pointerTo(copy.source),
                copy.bytes);
  }
  void fill(const Fill &fill) override {
    std::memset(pointerTo(fill.destination), fill.value, fill.bytes);
  }
  void upload(const void *source, Address destination, size_t bytes) override {
    std::memcpy(pointerTo(destination), source, bytes);
  }
  void download(Address source, void *destination, size_t bytes) override {
    std::memcpy(destination, pointerTo(source), bytes);
  }
  void replay(Graph &graph) override {
    for (const Command &command : static_cast<CpuGraph &>(graph).commands) {
      if (const auto *asLaunch = std::get_if<Launch>(&command))
        launch(*asLaunch);
      else if (const auto *asCopy = std::get_if<Copy>(&command))
        copy(*asCopy);
      else
        fill(std::get<Fill>(command));
    }
  }
  void signal(Event &event) override {
    static_cast<CpuEvent &>(event).time = CpuEvent::Clock::now();
  }
  void wait(Event &) override {}
  void synchronize() override {}
};

class CpuDevice : public Device {
public:
  DeviceInfo info() const override { return cpu::describeHost(); }

  int rankTarget(std::string_view target) const override {
    auto found = std::ranges::find(targets, target);
    return found == targets.end() ? 0 : found - targets.begin() + 1;
  }
  std::string whyUnfit(const Requirements &,
                       std::optional<int64_t>) const override {
    return "";
  }
  std::unique_ptr<Program> load(const Code &code) override {
    return std::make_unique<CpuProgram>(code);
  }

  Address allocate(size_t bytes) override {
    return reinterpret_cast<uintptr_t>(allocatePinned(bytes));
  }
  void free(Address address) noexcept override {
    freePinned(pointerTo(address));
  }
  void *allocatePinned(size_t bytes) override {
    bool huge = bytes >= kMinHugeAllocation;
    void *memory = nullptr;
    if (posix_memalign(&memory, huge ? kHugePageBytes : kAllocationAlignment,
                       bytes) != 0)
      fail(ErrorCode::OutOfMemory, "cannot allocate {} bytes of host memory",
           bytes);
    if (huge)
      madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void freePinned(void *memory) noexcept override { std::free(memory); }

  std::unique_ptr<Queue> createQueue() override {
    return std::make_unique<CpuQueue>();
  }
  std::unique_ptr<Queue> adoptQueue(void *) override {
    fail(ErrorCode::Unsupported, "the CPU has no native streams to adopt");
  }
  std::unique_ptr<Event> createEvent() override {
    return std::make_unique<CpuEvent>();
  }
  std::unique_ptr<Graph>
  createGraph(std::span<const Command> commands) override {
    return std::make_unique<CpuGraph>(commands);
  }

private:
  std::vector<std::string_view> targets = cpu::hostTargets();
};

struct CpuDriver : Driver {
  std::vector<DeviceInfo> enumerate() override { return {cpu::describeHost()}; }
  std::unique_ptr<Device> open(size_t) override {
    return std::make_unique<CpuDevice>();
  }
  std::unique_ptr<Device> adopt(void *) override {
    fail(ErrorCode::Unsupported, "the CPU has no context to adopt");
  }
};

} // namespace

std::unique_ptr<Driver> createCpuDriver() {
  return std::make_unique<CpuDriver>();
}

} // namespace dspk::driver
