// Any GPU with Vulkan 1.2.
//
// Kernels take buffer device addresses in push constants, so their arguments
// are plain pointers, as on the other devices, and no descriptors are needed.
// All the queues of a device feed one Timeline: they are ordered among
// themselves for free, and do not overlap.

#include "runtime/drivers/vulkan/LoopProbe.h"
#include "runtime/drivers/vulkan/Pipeline.h"
#include "runtime/drivers/vulkan/Staging.h"
#include "runtime/drivers/vulkan/Timestamps.h"

namespace dspk::driver::vulkan {
namespace {

/// What a device shares with its queues and graphs.
struct Resources {
  Resources(std::shared_ptr<const Instance> instance, const Adapter &adapter)
      : vk(std::move(instance), adapter) {}

  void encode(Encoder &encoder, const Launch &launch) const {
    encoder.launch(launch);
  }
  void encode(Encoder &encoder, const Copy &copy) const {
    encoder.copy(memory.at(copy.source, copy.bytes),
                 memory.at(copy.destination, copy.bytes), copy.bytes);
  }
  void encode(Encoder &encoder, const Fill &fill) const {
    encoder.fill(memory.at(fill.destination, fill.bytes), fill.value,
                 fill.bytes);
  }

  std::optional<Place> findPinned(const void *host, size_t bytes) const {
    return pinned.find(reinterpret_cast<uintptr_t>(host), bytes);
  }

  Context vk;
  /// By device address, and by host address.
  AllocationMap memory, pinned;
  Fixtures fixtures{vk};
  Timeline timeline{vk, fixtures};
  Timestamps timestamps{vk, timeline};
  Staging staging{vk, timeline};
};

/// A secondary command buffer, so that a replay joins a batch like any command.
struct VulkanGraph final : Graph {
  VulkanGraph(const Resources &device, std::span<const Command> commands) {
    const Context &vk = device.vk;
    pool = vk.createCommandBuffers(VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                                   {&buffer, 1});
    VkCommandBufferInheritanceInfo inheritance = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
        .pInheritanceInfo = &inheritance};
    check(vk.vkBeginCommandBuffer(buffer, &info), "start a recording");
    Encoder encoder(vk, device.fixtures, buffer);
    for (const Command &command : commands)
      std::visit([&](const auto &one) { device.encode(encoder, one); },
                 command);
    check(vk.vkEndCommandBuffer(buffer), "finish a recording");
  }

  VkCommandBuffer buffer = VK_NULL_HANDLE;
  Owned<VkCommandPool> pool;
};

class VulkanQueue final : public Queue {
public:
  explicit VulkanQueue(Resources &device) : device(device) {}

  void launch(const Launch &launch) override { enqueue(launch); }
  void copy(const Copy &copy) override { enqueue(copy); }
  void fill(const Fill &fill) override { enqueue(fill); }

  void upload(const void *source, Address destination, size_t bytes) override {
    Place target = device.memory.at(destination, bytes);
    if (std::optional<Place> pinned = device.findPinned(source, bytes)) {
      record([&](Encoder &encoder) { encoder.copy(*pinned, target, bytes); });
    } else if (target.host) {
      synchronize();
      std::memcpy(target.host, source, bytes);
    } else {
      last = device.staging.upload(
          {static_cast<const std::byte *>(source), bytes}, target);
    }
  }

  void download(Address source, void *destination, size_t bytes) override {
    Place origin = device.memory.at(source, bytes);
    if (std::optional<Place> pinned = device.findPinned(destination, bytes)) {
      record([&](Encoder &encoder) { encoder.copy(origin, *pinned, bytes); });
    } else if (origin.host) {
      synchronize();
      std::memcpy(destination, origin.host, bytes);
    } else {
      device.staging.download(origin,
                              {static_cast<std::byte *>(destination), bytes});
    }
  }

  void replay(Graph &graph) override {
    record([&](Encoder &encoder) {
      encoder.execute(static_cast<VulkanGraph &>(graph).buffer);
    });
  }

  void signal(Event &event) override {
    last = static_cast<TimestampEvent &>(event).signal();
  }

  /// Later commands follow the signal anyway; only the host must be told.
  void wait(Event &event) override {
    last = std::max(last, static_cast<TimestampEvent &>(event).ticket());
  }

  void synchronize() override { device.timeline.wait(last); }

  void *nativeHandle() override { return device.vk.queue; }

private:
  template <typename Write>
  void record(Write write) {
    last = device.timeline.record(write);
  }

  template <typename Kind>
  void enqueue(const Kind &command) {
    record([&](Encoder &encoder) { device.encode(encoder, command); });
  }

  Resources &device;
  /// The batch with the last of the work that this queue answers for.
  Ticket last = 0;
};

class VulkanDevice final : public Device {
public:
  VulkanDevice(std::shared_ptr<const Instance> instance, const Adapter &adapter)
      : resources(std::move(instance), adapter) {
    loops.run(*this);
  }

  DeviceInfo info() const override { return resources.vk.adapter.info; }

  int rankTarget(std::string_view target) const override {
    return target == kTarget;
  }

  std::string whyUnfit(const Requirements &requirements,
                       std::optional<int64_t> iterations) const override {
    std::string reason = resources.vk.adapter.limits.whyUnfit(requirements);
    return reason.empty() ? loops.whyUnfit(iterations) : reason;
  }

  std::unique_ptr<Program> load(const Code &code) override {
    requireFit(*this, code);
    return std::make_unique<Pipeline>(resources.vk,
                                      resources.fixtures.layout.get(), code);
  }

  Address allocate(size_t bytes) override {
    Allocation allocation(resources.vk, Residence::Device, bytes);
    Address address = allocation.address();
    resources.memory.insert(address, std::move(allocation));
    return address;
  }

  void free(Address address) noexcept override {
    resources.memory.erase(address);
  }

  void *allocatePinned(size_t bytes) override {
    Allocation allocation(resources.vk, Residence::Host, bytes);
    void *host = allocation.start().host;
    resources.pinned.insert(reinterpret_cast<uintptr_t>(host),
                            std::move(allocation));
    return host;
  }

  void freePinned(void *memory) noexcept override {
    resources.pinned.erase(reinterpret_cast<uintptr_t>(memory));
  }

  std::unique_ptr<Queue> createQueue() override {
    return std::make_unique<VulkanQueue>(resources);
  }

  std::unique_ptr<Queue> adoptQueue(void *) override {
    detail::fail(ErrorCode::Unsupported,
                 "only CUDA and HIP streams can be adopted, not Vulkan queues");
  }

  std::unique_ptr<Event> createEvent() override {
    return std::make_unique<TimestampEvent>(resources.timestamps,
                                            resources.timeline);
  }

  std::unique_ptr<Graph>
  createGraph(std::span<const Command> commands) override {
    return std::make_unique<VulkanGraph>(resources, commands);
  }

  void *nativeHandle() override { return resources.vk.device; }

private:
  Resources resources;
  LoopProbe loops;
};

/// Lower is better.
int rankKind(const Adapter &adapter) {
  if (adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
    return 0;
  return adapter.info.software ? 2 : 1;
}

class VulkanDriver final : public Driver {
public:
  VulkanDriver() {
    // The loader's order follows the display, not the speed.
    for (VkPhysicalDevice handle : instance->devices) {
      Adapter adapter = describeAdapter(*instance, handle);
      auto place =
          std::ranges::upper_bound(adapters, rankKind(adapter), {}, rankKind);
      adapters.insert(place, std::move(adapter));
    }
  }

  std::vector<DeviceInfo> enumerate() override {
    std::vector<DeviceInfo> devices;
    devices.reserve(adapters.size());
    for (const Adapter &adapter : adapters)
      devices.push_back(adapter.info);
    return devices;
  }

  std::unique_ptr<Device> open(size_t index) override {
    return std::make_unique<VulkanDevice>(instance, adapters.at(index));
  }

  std::unique_ptr<Device> adopt(void *) override {
    detail::fail(ErrorCode::Unsupported,
                 "only CUDA and HIP contexts can be adopted, not Vulkan "
                 "devices");
  }

private:
  std::shared_ptr<const Instance> instance = std::make_shared<Instance>();
  std::vector<Adapter> adapters;
};

} // namespace
} // namespace dspk::driver::vulkan

std::unique_ptr<dspk::driver::Driver> dspk::driver::createVulkanDriver() {
  return std::make_unique<vulkan::VulkanDriver>();
}
