#include "codegen/Target.h"

#include "dialect/ir/Upstream.h"

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace dspk::compiler {

/// What a CPU block may stage. More amortises the overlap between blocks, but
/// must leave room in the smallest L2 cache that the level is sold with.
static constexpr int64_t kSmallCache = 256 << 10, kLargeCache = 512 << 10;
/// The shared memory that NVIDIA's and AMD's GPUs give without being asked, and
/// that all desktop Vulkan drivers give.
static constexpr int64_t kNvidiaShared = 48 << 10, kAmdShared = 64 << 10,
                         kVulkanShared = 32 << 10;
/// What a launch may ask of the largest NVIDIA card, and what each of a CPU's
/// threads reserves for that.
static constexpr int64_t kNvidiaHeld = 227 << 10, kCpuHeld = 2 << 20;
/// The registers that a schedule may plan to use. All 255 would leave a
/// multiprocessor too few threads, and the assembler no slack.
static constexpr int64_t kGpuRegisters = 200;

/// Private scratch. A CPU's must leave room on a thread's stack; a GPU reserves
/// its for every thread that could be resident.
static constexpr int64_t kCpuStack = 1 << 20, kGpuStack = 16 << 10;

static Target describeCpu(StringRef name, StringRef triple, StringRef cpu,
                          int64_t vectorBytes, int64_t registers) {
  Machine machine{.hasFma = name != "x86-64-v2",
                  .hasScatter = name == "x86-64-v4",
                  .vectorBytes = vectorBytes,
                  .registers = registers,
                  .fastMemoryBytes =
                      vectorBytes == 64 ? kLargeCache : kSmallCache,
                  .heldBytes = kCpuHeld,
                  .privateMemoryBytes = kCpuStack,
                  .units = 8};
  return {name.str(),   Target::Family::Cpu, machine,
          triple.str(), cpu.str(),           ""};
}

static Machine describeGpu(int64_t sharedBytes, int64_t heldBytes,
                           int64_t subgroupSize, int64_t units) {
  return {.isGpu = true,
          .vectorBytes = 16,
          .registers = kGpuRegisters,
          .fastMemoryBytes = sharedBytes,
          .heldBytes = heldBytes,
          .sizesFastMemory = true,
          .privateMemoryBytes = kGpuStack,
          .subgroupSize = subgroupSize,
          .maxThreads = 1024,
          .units = units};
}

static StringRef getHostName() {
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64())
    return "aarch64";
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  auto has = [&](std::initializer_list<StringRef> names) {
    return llvm::all_of(names,
                        [&](StringRef name) { return features.lookup(name); });
  };
  if (!has({"avx2", "fma", "bmi", "bmi2", "f16c", "lzcnt", "movbe"}))
    return "x86-64-v2";
  return has({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"})
             ? "x86-64-v4"
             : "x86-64-v3";
}

/// The oldest PTX version that knows each architecture, which old drivers take.
static constexpr std::pair<StringLiteral, StringLiteral> kPtxVersions[] = {
    {"sm_75", "70"},  {"sm_80", "70"},  {"sm_86", "71"},  {"sm_87", "74"},
    {"sm_89", "78"},  {"sm_90", "78"},  {"sm_100", "86"}, {"sm_103", "88"},
    {"sm_110", "90"}, {"sm_120", "87"}, {"sm_121", "88"}};

llvm::Expected<Target> Target::lookUp(StringRef name) {
  constexpr StringLiteral kX86 = "x86_64-unknown-linux-gnu";
  if (name == "host")
    name = getHostName();
  if (name == "x86-64-v2")
    return describeCpu(name, kX86, name, 16, 16);
  if (name == "x86-64-v3")
    return describeCpu(name, kX86, name, 32, 16);
  if (name == "x86-64-v4")
    return describeCpu(name, kX86, name, 64, 32);
  if (name == "aarch64")
    return describeCpu(name, "aarch64-unknown-linux-gnu", "generic", 16, 32);
  for (auto [architecture, version] : kPtxVersions)
    if (name == architecture) {
      Machine machine = describeGpu(kNvidiaShared, kNvidiaHeld, 32, 128);
      machine.foldsSubgroups = machine.hasMatrixUnits = name != "sm_75";
      machine.hasFastMatrixUnits =
          name == "sm_80" || name == "sm_90" || name == "sm_100";
      machine.groupsMatrixUnits = name == "sm_90";
      return Target{name.str(), Family::Nvidia,
                    machine,    "nvptx64-nvidia-cuda",
                    name.str(), "+ptx" + version.str()};
    }
  if (name == "gfx90a" || name == "gfx942" || name == "gfx1100") {
    bool wave32 = name == "gfx1100";
    return Target{name.str(),
                  Family::Amd,
                  describeGpu(kAmdShared, kAmdShared, wave32 ? 32 : 64, 100),
                  "amdgcn-amd-amdhsa",
                  name.str(),
                  wave32 ? "+wavefrontsize32" : "+wavefrontsize64"};
  }
  if (name == "vulkan1.2") {
    Machine machine = describeGpu(kVulkanShared, kVulkanShared, 32, 128);
    machine.sizesFastMemory = false;
    // The emitter keeps lavapipe from making a guarded read by tying its
    // address to the thread's number, which must then not be a constant.
    machine.minThreads = 2;
    machine.subgroupsDiffer = machine.mayUnfuse = true;
    return Target{name.str(), Family::Vulkan, machine};
  }
  return llvm::createStringError(
      "unknown target '" + name +
      "'; the targets are host, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, " +
      llvm::join(llvm::make_first_range(kPtxVersions), ", ") +
      ", gfx90a, gfx942, gfx1100 and vulkan1.2");
}

} // namespace dspk::compiler
