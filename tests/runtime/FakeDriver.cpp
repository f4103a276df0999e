#include "FakeDriver.h"

#include "TestPacks.h"
#include "dspk/Error.h"
#include "runtime/drivers/Driver.h"

#include <deque>
#include <mutex>

namespace dspk::test {
namespace {

using driver::Address;

std::recursive_mutex mutex;
FakeGpu gpu;
uint64_t nanoseconds = 0;
unsigned launchCount = 0;
/// Work that was queued before a failure never runs.
unsigned failures = 0;

void failIfLost() {
  if (gpu.callsBeforeLoss > 0) {
    --gpu.callsBeforeLoss;
  } else if (gpu.callsBeforeLoss == 0) {
    ++failures;
    throw Error(ErrorCode::DeviceFailure, "the device was lost");
  }
}

/// A queue's pending work, which events may outlive the queue to refer to.
struct Backlog {
  void runUntil(uint64_t position) {
    while (finished < position) {
      std::function<void()> step = std::move(steps.front());
      steps.pop_front();
      ++finished;
      step();
    }
  }
  uint64_t end() const { return finished + steps.size(); }

  std::deque<std::function<void()>> steps;
  uint64_t finished = 0;
};

struct FakeProgram : driver::Program {
  std::unique_ptr<driver::Program> host;
  unsigned cost = 0;
};

struct FakeEvent : driver::Event {
  bool isDone() override {
    std::lock_guard lock(mutex);
    failIfLost();
    return backlog->finished >= position;
  }
  void synchronize() override {
    std::lock_guard lock(mutex);
    failIfLost();
    backlog->runUntil(position);
  }
  double secondsSince(Event &start) override {
    std::lock_guard lock(mutex);
    return 1e-9 *
           (static_cast<double>(*time) - *static_cast<FakeEvent &>(start).time);
  }

  std::shared_ptr<Backlog> backlog;
  uint64_t position = 0;
  std::shared_ptr<uint64_t> time;
};

struct FakeGraph : driver::Graph {
  std::vector<driver::Command> commands;
  std::deque<std::vector<std::byte>> parameters;
};

class FakeQueue : public driver::Queue {
public:
  FakeQueue(driver::Device &cpu, void *native)
      : host(cpu.createQueue()), native(native) {}
  /// What a lost device left undone may refer to the backlog itself.
  ~FakeQueue() override {
    std::lock_guard lock(mutex);
    backlog->finished = backlog->end();
    backlog->steps.clear();
  }

  void launch(const driver::Launch &launch) override {
    const auto *program = static_cast<const FakeProgram *>(launch.program);
    defer([this, program, blocks = launch.blocks,
           block = std::vector(launch.parameters.begin(),
                               launch.parameters.end())] {
      host->launch({program->host.get(), block, blocks});
      ++gpu.launches[program->cost];
      gpu.largestGrid = std::max(gpu.largestGrid, blocks);
      bool isNoisy =
          gpu.noisePeriod != 0 && ++launchCount % gpu.noisePeriod == 0;
      nanoseconds += program->cost * blocks * (isNoisy ? 3 : 1);
    });
  }
  void copy(const driver::Copy &copy) override {
    defer([this, copy] {
      ++gpu.transfers;
      host->copy(copy);
    });
  }
  void fill(const driver::Fill &fill) override {
    defer([this, fill] { host->fill(fill); });
  }
  void upload(const void *source, Address destination, size_t bytes) override {
    defer([this, destination,
           data = std::string(static_cast<const char *>(source), bytes)] {
      ++gpu.transfers;
      host->upload(data.data(), destination, data.size());
    });
  }
  void download(Address source, void *destination, size_t bytes) override {
    copy({source, reinterpret_cast<uintptr_t>(destination), bytes});
  }
  void replay(driver::Graph &graph) override {
    defer([] { ++gpu.replays; });
    for (const driver::Command &command :
         static_cast<FakeGraph &>(graph).commands) {
      if (const auto *asLaunch = std::get_if<driver::Launch>(&command))
        launch(*asLaunch);
      else if (const auto *asCopy = std::get_if<driver::Copy>(&command))
        copy(*asCopy);
      else
        fill(std::get<driver::Fill>(command));
    }
  }
  void signal(driver::Event &target) override {
    std::lock_guard lock(mutex);
    auto &event = static_cast<FakeEvent &>(target);
    event.time = std::make_shared<uint64_t>();
    defer([time = event.time] { *time = nanoseconds; });
    event.backlog = backlog;
    event.position = backlog->end();
  }
  void wait(driver::Event &event) override {
    std::lock_guard lock(mutex);
    defer([snapshot = static_cast<FakeEvent &>(event)] {
      snapshot.backlog->runUntil(snapshot.position);
    });
  }
  void synchronize() override {
    std::lock_guard lock(mutex);
    failIfLost();
    ++gpu.synchronizations;
    backlog->runUntil(backlog->end());
  }
  void *nativeHandle() override { return native; }

private:
  void defer(std::function<void()> step) {
    std::lock_guard lock(mutex);
    failIfLost();
    backlog->steps.emplace_back([step = std::move(step), before = failures] {
      if (failures == before)
        step();
    });
  }

  std::unique_ptr<driver::Queue> host;
  void *native;
  std::shared_ptr<Backlog> backlog = std::make_shared<Backlog>();
};

DeviceInfo describe(size_t index) {
  return {.unavailableReason = index == 3 ? "it is switched off" : "",
          .model = "Card " + std::to_string(index),
          .driverVersion = "1.0",
          .target = kHostTarget,
          .units = 4,
          .memoryBytes = 1 << 30,
          .cacheBytes = 4096,
          .software = index == 0};
}

class FakeDevice : public driver::Device {
public:
  FakeDevice(size_t index, void *context) : index(index), context(context) {}

  DeviceInfo info() const override { return describe(index); }
  int rankTarget(std::string_view target) const override {
    if (gpu.runsHostPacks)
      return cpu->rankTarget(target);
    return target == kHostTarget ? 2 : target == "older";
  }
  std::string whyUnfit(const driver::Requirements &,
                       std::optional<int64_t> iterations) const override {
    return iterations > kFakeIterationLimit && !gpu.runsHostPacks
               ? "its loops are too long"
               : "";
  }
  std::unique_ptr<driver::Program> load(const driver::Code &code) override {
    std::lock_guard lock(mutex);
    failIfLost();
    if (gpu.unloadable.contains(code.requirements.threads))
      throw Error(ErrorCode::Unsupported, "too many registers");
    ++gpu.loads;
    auto program = std::make_unique<FakeProgram>();
    program->host = cpu->load(code);
    program->cost = code.requirements.threads;
    return program;
  }

  Address allocate(size_t bytes) override {
    std::lock_guard lock(mutex);
    failIfLost();
    if (gpu.allocatedBytes + bytes > gpu.capacity)
      throw Error(ErrorCode::OutOfMemory, "full");
    Address address = cpu->allocate(bytes);
    gpu.allocatedBytes += sizes[address] = bytes;
    return address;
  }
  void free(Address address) noexcept override {
    std::lock_guard lock(mutex);
    gpu.allocatedBytes -= sizes[address];
    cpu->free(address);
  }
  void *allocatePinned(size_t bytes) override {
    return cpu->allocatePinned(bytes);
  }
  void freePinned(void *memory) noexcept override { cpu->freePinned(memory); }

  std::unique_ptr<driver::Queue> createQueue() override {
    return adoptQueue(nullptr);
  }
  std::unique_ptr<driver::Queue> adoptQueue(void *native) override {
    return std::make_unique<FakeQueue>(*cpu, native);
  }
  std::unique_ptr<driver::Event> createEvent() override {
    return std::make_unique<FakeEvent>();
  }
  std::unique_ptr<driver::Graph>
  createGraph(std::span<const driver::Command> commands) override {
    auto graph = std::make_unique<FakeGraph>();
    graph->commands.assign(commands.begin(), commands.end());
    for (driver::Command &command : graph->commands)
      if (auto *launch = std::get_if<driver::Launch>(&command))
        launch->parameters = graph->parameters.emplace_back(
            launch->parameters.begin(), launch->parameters.end());
    return graph;
  }
  void *nativeHandle() override { return context; }

private:
  size_t index;
  void *context;
  std::unique_ptr<driver::Device> cpu = driver::createCpuDriver()->open(0);
  std::map<Address, size_t> sizes;
};

struct FakeDriver : driver::Driver {
  std::vector<DeviceInfo> enumerate() override {
    return {describe(0), describe(1), describe(2), describe(3)};
  }
  std::unique_ptr<driver::Device> open(size_t index) override {
    return std::make_unique<FakeDevice>(index, nullptr);
  }
  std::unique_ptr<driver::Device> adopt(void *context) override {
    return std::make_unique<FakeDevice>(1, context);
  }
};

} // namespace

FakeGpu &FakeGpu::instance() {
  static std::once_flag once;
  std::call_once(once, driver::registerDriver, "fake",
                 [] { return std::make_unique<FakeDriver>(); });
  return gpu;
}

void FakeGpu::reset() {
  *this = {.allocatedBytes = allocatedBytes};
  launchCount = 0;
}

} // namespace dspk::test
