// Starts drivers when they are first needed, and finds devices by name.

#include "runtime/device/DeviceState.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"
#include "runtime/support/Text.h"

namespace dspk {

using namespace detail;

namespace {

using DriverFactory = std::function<std::unique_ptr<driver::Driver>()>;

/// A GPU driver and the devices that have been opened through it.
class DriverSlot {
public:
  DriverSlot(std::string name, DriverFactory create)
      : name(std::move(name)), create(std::move(create)) {}

  /// Never empty.
  std::vector<DeviceInfo> list() {
    std::lock_guard lock(mutex);
    try {
      start();
      return devices;
    } catch (const Error &error) {
      return {{.name = name,
               .driver = name,
               .unavailableReason = failure.empty() ? error.what() : failure}};
    }
  }

  Device open(std::optional<size_t> requested) {
    std::lock_guard lock(mutex);
    start();
    size_t index = requested.value_or(bestIndex());
    if (index >= devices.size())
      fail(ErrorCode::Unavailable,
           "there is no {}:{}; the devices of {} are {}", name, index, name,
           join(devices, &DeviceInfo::name));
    const DeviceInfo &info = devices[index];
    if (!info.available())
      fail(ErrorCode::Unavailable, "{} is unavailable: {}", info.name,
           info.unavailableReason);
    if (!opened[index])
      opened[index] = new DeviceState(backend->open(index), name, info.name);
    return opened[index]->handle();
  }

  Device adopt(void *context) {
    std::lock_guard lock(mutex);
    start();
    opened.push_back(
        new DeviceState(backend->adopt(context), name, name + ":adopted"));
    return opened.back()->handle();
  }

  const std::string name;

private:
  void start() {
    if (startedIn == 0) {
      startedIn = forkEpoch();
      discover();
    }
    if (!failure.empty())
      fail(ErrorCode::Unavailable, "{} is unavailable: {}", name, failure);
    if (startedIn != forkEpoch())
      failAfterFork(name);
  }

  void discover() {
    try {
      backend = create();
      devices = backend->enumerate();
      if (devices.empty())
        failure = "its driver found no device";
    } catch (const std::exception &error) {
      failure = error.what();
    }
    opened.resize(devices.size());
    for (size_t i = 0; i < devices.size(); ++i) {
      devices[i].name = fmt::format("{}:{}", name, i);
      devices[i].driver = name;
    }
  }

  size_t bestIndex() const {
    return std::ranges::min_element(devices, {},
                                    [](const DeviceInfo &info) {
                                      return std::pair(!info.available(),
                                                       info.software);
                                    }) -
           devices.begin();
  }

  DriverFactory create;
  ForkSafeMutex mutex;
  uint32_t startedIn = 0;
  std::string failure;
  std::unique_ptr<driver::Driver> backend;
  std::vector<DeviceInfo> devices;
  /// By index, followed by the adopted ones.
  std::vector<DeviceState *> opened;
};

} // namespace

/// In order of preference.
static constexpr std::string_view kBuiltInDrivers[] = {"cuda", "hip", "vulkan"};

/// The caller holds lockTables().
static std::vector<DriverSlot *> &slotTable() {
  static auto *slots = new std::vector<DriverSlot *>{
      new DriverSlot("cuda", driver::createCudaDriver),
      new DriverSlot("hip", driver::createHipDriver),
      new DriverSlot("vulkan", driver::createVulkanDriver),
  };
  return *slots;
}

static std::vector<DriverSlot *> allSlots() {
  auto lock = lockTables();
  return slotTable();
}

static DriverSlot &findSlot(std::string_view name) {
  std::vector<DriverSlot *> slots = allSlots();
  for (DriverSlot *slot : slots)
    if (slot->name == name)
      return *slot;
  reject("there is no device '{}'; use auto, cpu, or one of {} with an "
         "optional index, as in cuda:1",
         name, join(slots, &DriverSlot::name));
}

void driver::registerDriver(std::string name, DriverFactory create) {
  auto lock = lockTables();
  std::vector<DriverSlot *> &slots = slotTable();
  if (name == "cpu" || name == "auto" ||
      std::ranges::count(slots, name, &DriverSlot::name))
    reject("the driver name '{}' is taken", name);
  slots.push_back(new DriverSlot(std::move(name), std::move(create)));
}

Device Device::cpu() {
  // Not a guarded static, which a fork could leave half made.
  static constinit std::atomic<DeviceState *> host = nullptr;
  static constinit ForkSafeMutex mutex;
  if (!host) {
    std::lock_guard lock(mutex);
    if (!host)
      host = new DeviceState(driver::createCpuDriver()->open(0), "cpu", "cpu");
  }
  return Device(host);
}

Device Device::open(std::string_view name) {
  if (name == "auto")
    return preferred();
  if (name == "cpu" || name == "cpu:0")
    return cpu();
  size_t colon = name.find(':');
  if (colon == std::string_view::npos)
    return findSlot(name).open(std::nullopt);
  if (name.starts_with("cpu:"))
    reject("there is no {}; all cores form one device, named cpu", name);
  std::optional<size_t> index = parseNumber<size_t>(name.substr(colon + 1));
  if (!index)
    reject("the device name '{}' needs a number after its colon", name);
  return findSlot(name.substr(0, colon)).open(index);
}

Device Device::preferred() {
  std::string_view chosen = environment("DSPK_DEVICE");
  if (!chosen.empty() && chosen != "auto") {
    try {
      return open(chosen);
    } catch (const Error &error) {
      fail(error.code(), "DSPK_DEVICE: {}", error.what());
    }
  }
  for (DriverSlot *slot : allSlots()) {
    if (!std::ranges::count(kBuiltInDrivers, slot->name))
      continue;
    for (const DeviceInfo &info : slot->list()) {
      if (!info.available() || info.software)
        continue;
      try {
        return open(info.name);
      } catch (const Error &error) {
        log(LogLevel::Warning, "passing over {}: {}", info.name, error.what());
      }
    }
  }
  return cpu();
}

Device Device::adopt(std::string_view driver, void *context) {
  if (driver == "cpu")
    reject("the CPU has no context to adopt; use Device::cpu()");
  return findSlot(driver).adopt(context);
}

std::vector<DeviceInfo> Device::list() {
  std::vector<DeviceInfo> all = {cpu().info()};
  for (DriverSlot *slot : allSlots())
    for (DeviceInfo &info : slot->list())
      all.push_back(std::move(info));
  return all;
}

} // namespace dspk
