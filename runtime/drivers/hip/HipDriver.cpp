// AMD GPUs, through ROCm's HIP library. It loads finished code objects.

#include "runtime/drivers/gpu/Grid.h"
#include "runtime/drivers/gpu/SharedLibrary.h"
#include "runtime/drivers/gpu/StreamDevice.h"
#include "runtime/drivers/hip/HipApi.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::driver::hip {
namespace {

class HipLibrary final : public gpu::Library, public HipApi {
public:
  // The unversioned name comes first: it is the ROCm that the user chose.
  HipLibrary()
      : file("DSPK_HIP_LIBRARY",
             {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
              "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so"},
             "install ROCm's HIP runtime") {
#define DSPK_SYMBOL(member, cuda, hip, ...) file.bind(member, #hip);
#include "runtime/drivers/gpu/StreamApi.def"
#define DSPK_SYMBOL(member, name, ...) file.bind(member, #name);
#include "runtime/drivers/hip/HipApi.def"
  }

  Properties properties(int card) const {
    Properties result = {};
    check(deviceProperties(&result, card), "inspect the device");
    return result;
  }

  DeviceInfo describe(const Properties &card) const {
    int number = 0;
    check(version(&number), "read the driver's version");
    // Modes follow the name, as in gfx90a:sramecc+:xnack-. Our code suits any.
    std::string_view architecture = card.gcnArchName;

    DeviceInfo info;
    info.target = architecture.substr(0, architecture.find(':'));
    // Cards that the system's PCI tables do not know have no name.
    info.model = *card.name ? card.name : "AMD " + info.target;
    info.driverVersion = fmt::format("HIP {}.{}.{}", number / 10'000'000,
                                     number / 100'000 % 100, number % 100'000);
    info.units = card.multiProcessorCount;
    info.memoryBytes = card.totalGlobalMem;
    info.cacheBytes = card.l2CacheSize;
    info.fastMemoryBytes = card.sharedMemPerBlock;
    return info;
  }

  Handle context(int card) const {
    Handle result = nullptr;
    check(retainPrimary(&result, card), "open the device");
    return result;
  }

private:
  std::string explain(Status status) const override {
    // Else the application would find our failure at its own next check.
    takeLastError();
    std::string_view name = errorName(status);
    std::string_view text = errorString(status);
    return text == name ? std::string(name)
                        : fmt::format("{} ({})", text, name);
  }

  SharedLibrary file;
};

class HipContext final : public gpu::Context {
public:
  HipContext(const std::shared_ptr<const HipLibrary> &library, int card)
      : Context(library), hip(*library), card(card),
        context(hip.context(card)) {
    Properties properties = hip.properties(card);
    info = hip.describe(properties);
    limits.threads = properties.maxThreadsPerBlock;
    limits.fastMemoryBytes = properties.sharedMemPerBlock;
    limits.minSubgroupSize = limits.maxSubgroupSize = properties.warpSize;
    limits.features =
        kFloat64 | kInt16 | kInt8 | kSubgroupShuffle | kInt64Atomics;
    maxGrid = properties.maxGridSize[0];
  }

  Status enter(int &previous) const noexcept override {
    Status status = hip.currentDevice(&previous);
    if (status != Status::Success || previous == card)
      return status;
    return hip.selectDevice(card);
  }

  void leave(int previous) const noexcept override {
    if (previous != card)
      hip.selectDevice(previous);
  }

  /// A code object runs on its own architecture only.
  int rankTarget(std::string_view target) const override {
    return target == info.target;
  }

  uint32_t maxBlocks(uint32_t threads) const override {
    return std::min(maxGrid, blocksWithin32Bits(threads));
  }

  Status loadModule(Handle &module, const void *image,
                    std::string &) const override {
    return hip.loadModule(&module, image, 0, nullptr, nullptr);
  }

  Handle nativeHandle() const override { return context; }

private:
  const HipLibrary &hip;
  int card;
  Handle context;
  uint32_t maxGrid;
};

class HipDriver final : public Driver {
public:
  std::vector<DeviceInfo> enumerate() override {
    std::vector<DeviceInfo> devices;
    devices.reserve(count);
    for (int card = 0; card < count; ++card)
      devices.push_back(hip->describe(hip->properties(card)));
    return devices;
  }

  std::unique_ptr<Device> open(size_t index) override {
    return gpu::createStreamDevice(
        std::make_unique<HipContext>(hip, static_cast<int>(index)));
  }

  /// On AMD GPUs, every context of a device is its primary one.
  std::unique_ptr<Device> adopt(void *context) override {
    for (int card = 0; card < count; ++card)
      if (hip->context(card) == context)
        return open(card);
    detail::reject("the HIP context is that of no visible device");
  }

private:
  std::shared_ptr<const HipLibrary> hip = std::make_shared<HipLibrary>();
  int count = hip->start("check rocminfo, HIP_VISIBLE_DEVICES, and that you "
                         "may open /dev/kfd (group 'render')");
};

} // namespace
} // namespace dspk::driver::hip

std::unique_ptr<dspk::driver::Driver> dspk::driver::createHipDriver() {
  return std::make_unique<hip::HipDriver>();
}
