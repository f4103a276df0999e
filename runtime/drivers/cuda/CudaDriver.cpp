// NVIDIA GPUs, through CUDA's driver API. The driver compiles the PTX.

#include "runtime/drivers/cuda/CudaApi.h"
#include "runtime/drivers/gpu/SharedLibrary.h"
#include "runtime/drivers/gpu/StreamDevice.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"

namespace dspk::driver::cuda {
namespace {

/// The oldest architecture that the compiler emits code for.
constexpr int kOldestCapability = 75;

/// Room for the first few of the PTX compiler's errors.
constexpr size_t kLogBytes = 2048;

class CudaLibrary final : public gpu::Library, public CudaApi {
public:
  CudaLibrary()
      : file("DSPK_CUDA_LIBRARY", {"libcuda.so.1"},
             "install NVIDIA's driver (in a container, pass the GPU in)") {
#define DSPK_SYMBOL(member, cuda, hip, ...) file.bind(member, #cuda);
#include "runtime/drivers/gpu/StreamApi.def"
#define DSPK_SYMBOL(member, name, ...) file.bind(member, #name);
#include "runtime/drivers/cuda/CudaApi.def"
  }

  int attribute(int card, Attribute which) const {
    int value = 0;
    check(deviceAttribute(&value, which, card), "inspect the device");
    return value;
  }

  /// 90 for an H100.
  int capability(int card) const {
    return 10 * attribute(card, Attribute::CapabilityMajor) +
           attribute(card, Attribute::CapabilityMinor);
  }

  DeviceInfo describe(int card) const {
    char name[256] = {};
    check(deviceName(name, sizeof(name) - 1, card), "inspect the device");
    size_t memoryBytes = 0;
    check(deviceMemory(&memoryBytes, card), "inspect the device");

    DeviceInfo info;
    info.model = name;
    info.driverVersion = describeVersion();
    info.target = fmt::format("sm_{}", capability(card));
    info.units = attribute(card, Attribute::Multiprocessors);
    info.memoryBytes = memoryBytes;
    info.cacheBytes = attribute(card, Attribute::L2CacheBytes);
    info.fastMemoryBytes = attribute(card, Attribute::MaxSharedMemoryOnRequest);
    info.hasMatrixUnits = attribute(card, Attribute::CapabilityMajor) >= 8;
    if (capability(card) < kOldestCapability)
      info.unavailableReason =
          fmt::format("it is {}, and dspk needs sm_{} or later; try Vulkan",
                      info.target, kOldestCapability);
    else if (attribute(card, Attribute::ComputeMode) == kComputeProhibited)
      info.unavailableReason =
          "its compute mode is 'prohibited'; see nvidia-smi --compute-mode";
    return info;
  }

private:
  /// The API tells only which CUDA it implements. Releases of one CUDA differ
  /// in their PTX compiler, and the library's file is named after the release.
  std::string describeVersion() const {
    int number = 0;
    check(version(&number), "read the driver's version");
    std::string text =
        fmt::format("CUDA {}.{}", number / 1000, number % 1000 / 10);
    constexpr std::string_view kStem = "/libcuda.so.";
    std::string path = file.path();
    if (size_t stem = path.rfind(kStem); stem != std::string::npos)
      return fmt::format("{} ({})", path.substr(stem + kStem.size()), text);
    return text;
  }

  std::string explain(Status status) const override {
    if (status == Status::StubLibrary)
      return fmt::format("{} is the toolkit's stub, not a driver", file.path());
    const char *name = nullptr;
    const char *text = nullptr;
    if (errorName(status, &name) != Status::Success ||
        errorString(status, &text) != Status::Success)
      return fmt::format("CUDA error {}", static_cast<int>(status));
    return fmt::format("{} ({}){}", text, name,
                       status == Status::UnsupportedPtxVersion
                           ? "; update NVIDIA's driver"
                           : "");
  }

  SharedLibrary file;
};

class CudaContext final : public gpu::Context {
public:
  CudaContext(const std::shared_ptr<const CudaLibrary> &library, int card,
              Handle context)
      : Context(library), cuda(*library), context(context),
        capability(cuda.capability(card)),
        maxGrid(cuda.attribute(card, Attribute::MaxGridX)) {
    info = cuda.describe(card);
    if (!info.available())
      throw Error(ErrorCode::Unavailable, info.unavailableReason);
    limits.threads = cuda.attribute(card, Attribute::MaxThreadsPerBlock);
    limits.fastMemoryBytes =
        cuda.attribute(card, Attribute::MaxSharedMemoryPerBlock);
    limits.minSubgroupSize = limits.maxSubgroupSize =
        cuda.attribute(card, Attribute::WarpSize);
    limits.features =
        kFloat64 | kInt16 | kInt8 | kSubgroupShuffle | kInt64Atomics;
    if (cuda.attribute(card, Attribute::CapabilityMajor) == 9)
      limits.features |= kGroupedProducts;
  }

  Status enter(int &) const noexcept override {
    return cuda.pushContext(context);
  }

  void leave(int) const noexcept override {
    Handle popped = nullptr;
    cuda.popContext(&popped);
  }

  /// PTX runs on its own architecture and on all later ones.
  int rankTarget(std::string_view target) const override {
    if (!target.starts_with("sm_"))
      return 0;
    int wanted = detail::parseNumber<int>(target.substr(3)).value_or(0);
    return 0 < wanted && wanted <= capability ? wanted : 0;
  }

  uint32_t maxBlocks(uint32_t) const override { return maxGrid; }

  Status loadModule(Handle &module, const void *image,
                    std::string &log) const override {
    char text[kLogBytes] = {};
    int options[] = {kJitErrorLog, kJitErrorLogBytes};
    void *values[] = {text, reinterpret_cast<void *>(kLogBytes - 1)};
    Status status =
        cuda.loadModule(&module, image, std::size(options), options, values);
    log = text;
    return status;
  }

  void allowAllFastMemory(Handle function) const override {
    cuda.check(cuda.setAttribute(function, kFunctionMaxDynamicShared,
                                 static_cast<int>(info.fastMemoryBytes)),
               "give a kernel its shared memory");
  }

  void checkForeignStream(Handle stream) const override {
    Handle owner = nullptr;
    cuda.check(cuda.streamContext(stream, &owner), "inspect the stream");
    if (owner != context)
      detail::reject("the stream belongs to another CUDA context; open its "
                     "device, or pass its context to Device::adopt");
  }

  Handle nativeHandle() const override { return context; }

private:
  const CudaLibrary &cuda;
  Handle context;
  int capability;
  uint32_t maxGrid;
};

class CudaDriver final : public Driver {
public:
  std::vector<DeviceInfo> enumerate() override {
    std::vector<DeviceInfo> devices;
    devices.reserve(count);
    for (int index = 0; index < count; ++index)
      devices.push_back(cuda->describe(cardAt(index)));
    return devices;
  }

  /// Uses the primary context, as CUDA's runtime API does, so that the
  /// application's pointers and streams are valid here. It is never released.
  std::unique_ptr<Device> open(size_t index) override {
    int card = cardAt(static_cast<int>(index));
    Handle context = nullptr;
    cuda->check(cuda->retainPrimary(&context, card), "open the device");
    return gpu::createStreamDevice(
        std::make_unique<CudaContext>(cuda, card, context));
  }

  std::unique_ptr<Device> adopt(void *context) override {
    if (!context)
      detail::reject("cannot adopt a null CUDA context");
    cuda->check(cuda->pushContext(context), "adopt the context");
    int card = 0;
    Status status = cuda->contextDevice(&card);
    Handle popped = nullptr;
    cuda->popContext(&popped);
    cuda->check(status, "adopt the context");
    return gpu::createStreamDevice(
        std::make_unique<CudaContext>(cuda, card, context));
  }

private:
  int cardAt(int index) const {
    int card = 0;
    cuda->check(cuda->device(&card, index), "find the device");
    return card;
  }

  std::shared_ptr<const CudaLibrary> cuda = std::make_shared<CudaLibrary>();
  int count = cuda->start("check nvidia-smi and CUDA_VISIBLE_DEVICES");
};

} // namespace
} // namespace dspk::driver::cuda

std::unique_ptr<dspk::driver::Driver> dspk::driver::createCudaDriver() {
  return std::make_unique<cuda::CudaDriver>();
}
