// A double of libcuda, or with FAKE_HIP of libamdhip64.
//
// Its memory is the host's, and its one kernel is that of Mix.h. Like the real
// libraries, it puts work off until someone waits, and refuses objects that are
// dead or another card's. Unlike them, it runs all streams as one.

#include "tests/drivers/FakeGpu.h"

#include "runtime/drivers/cuda/CudaApi.h"
#include "runtime/drivers/hip/HipApi.h"
#include "tests/drivers/kernels/Mix.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

using namespace dspk::driver;
using namespace dspk::test;
using gpu::Handle;
using gpu::Status;

#ifdef FAKE_HIP
#define ENTRY(cuda, hip) extern "C" Status hip
constexpr uint64_t kMaxBlocks = UINT32_MAX / kMixThreads;
#else
#define ENTRY(cuda, hip) extern "C" Status cuda
constexpr uint64_t kMaxBlocks = INT32_MAX;
#endif

namespace {

using Work = std::vector<std::function<void()>>;

enum class Kind { Memory, Pinned, Module, Stream, Event, Capture, Graph };

struct Object {
  Kind kind;
  int card;
  size_t bytes = 0;
  /// Of a module: the unused parameters that precede the others.
  size_t padding = 0;
  /// Of an event: the dispatches that had run when it was reached, or -1.
  int time = -1;
  /// Of a graph, or of a stream while it captures.
  std::optional<Work> work;
};

/// The card that each pushed context stands for. HIP has just one entry.
#ifdef FAKE_HIP
thread_local std::vector<int> selected = {0};
#else
thread_local std::vector<int> selected;
#endif

int currentCard() { return selected.empty() ? -1 : selected.back(); }

std::mutex mutex;
FakeControls controls = {.currentCard = currentCard};
std::map<const void *, Object> objects;
Work pending;
/// A card's context is its address here.
char contexts[8];

void require(bool valid) {
  constexpr auto kInvalidValue = static_cast<Status>(1);
  if (valid)
    return;
  ++controls.misuses;
  throw kInvalidValue;
}

/// Runs the body of a call, which reports failure by throwing its status.
template <typename Body>
Status cleanUp(Body body) {
  std::lock_guard lock(mutex);
  try {
    body();
    return Status::Success;
  } catch (Status status) {
    return status;
  }
}

/// As cleanUp, for a call that a test may fail.
template <typename Body>
Status serve(Body body) {
  return cleanUp([&] {
    if (controls.callsBeforeFailure >= 0 && controls.callsBeforeFailure-- == 0)
      throw static_cast<Status>(controls.failure);
    body();
  });
}

Handle make(Kind kind, size_t bytes = 1) {
  require(currentCard() >= 0);
  size_t used = 0;
  for (const auto &[handle, object] : objects)
    used += object.bytes;
  Handle handle = nullptr;
  if (bytes > kFakeMemoryBytes - used || posix_memalign(&handle, 256, bytes))
    throw Status::OutOfMemory;
  objects.emplace(handle, Object{kind, currentCard(), bytes});
  ++controls.liveObjects;
  return handle;
}

Object &get(Handle handle, Kind kind) {
  auto found = objects.find(handle);
  require(found != objects.end() && found->second.kind == kind &&
          found->second.card == currentCard());
  return found->second;
}

Status destroy(Handle handle, Kind kind) {
  return cleanUp([&] {
    get(handle, kind);
    objects.erase(handle);
    std::free(handle);
    --controls.liveObjects;
  });
}

bool liesIn(Kind kind, const void *start, size_t bytes) {
  auto after = objects.upper_bound(start);
  if (after == objects.begin())
    return false;
  const auto &[base, object] = *std::prev(after);
  return object.kind == kind &&
         static_cast<const char *>(start) + bytes <=
             static_cast<const char *>(base) + object.bytes;
}

void enqueue(Handle stream, std::function<void()> step) {
  require(currentCard() >= 0);
  bool captures = stream && get(stream, Kind::Stream).work;
  (captures ? *objects.at(stream).work : pending).push_back(std::move(step));
}

void drain() {
  for (const auto &step : pending)
    step();
  pending.clear();
}

/// A copy to or from pageable memory is done before the call returns.
Status copy(void *to, const void *from, size_t bytes, Handle stream,
            const void *device, const void *other) {
  return serve([&] {
    require(liesIn(Kind::Memory, device, bytes));
    enqueue(stream, [=] { std::memcpy(to, from, bytes); });
    if (!liesIn(Kind::Pinned, other, bytes) &&
        !liesIn(Kind::Memory, other, bytes))
      drain();
  });
}

} // namespace

extern "C" FakeControls *fakeControls() { return &controls; }

ENTRY(cuInit, hipInit)(unsigned flags) {
  return serve([&] {
    require(flags == 0);
    if (controls.cards == 0)
      throw Status::NoDevice;
  });
}

ENTRY(cuDeviceGetCount, hipGetDeviceCount)(int *count) {
  return serve([&] { *count = controls.cards; });
}

ENTRY(cuDevicePrimaryCtxRetain, hipDevicePrimaryCtxRetain)
(Handle *context, int card) {
  return serve([&] { *context = &contexts[card]; });
}

ENTRY(cuMemAlloc_v2, hipMalloc)(void **memory, size_t bytes) {
  return serve([&] { *memory = make(Kind::Memory, bytes); });
}

ENTRY(cuMemHostAlloc, hipHostMalloc)(void **memory, size_t bytes, unsigned) {
  return serve([&] { *memory = make(Kind::Pinned, bytes); });
}

ENTRY(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync)
(void *to, const void *from, size_t bytes, Handle stream) {
  return copy(to, from, bytes, stream, to, from);
}

ENTRY(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)
(void *to, const void *from, size_t bytes, Handle stream) {
  return copy(to, from, bytes, stream, from, to);
}

ENTRY(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync)
(void *to, const void *from, size_t bytes, Handle stream) {
  return copy(to, from, bytes, stream, to, from);
}

ENTRY(cuMemsetD8Async, hipMemsetD8Async)
(void *to, unsigned char value, size_t bytes, Handle stream) {
  return serve([&] {
    require(liesIn(Kind::Memory, to, bytes));
    enqueue(stream, [=] { std::memset(to, value, bytes); });
  });
}

/// Both doubles take the kernel's PTX, and read only its parameter list.
ENTRY(cuModuleLoadDataEx, hipModuleLoadDataEx)
(Handle *module, const char *image, unsigned count, int *options,
 void **values) {
  return serve([&] {
    if (!std::strstr(image, ".entry mix(")) {
      if (count > 0 && options[0] == cuda::kJitErrorLog)
        std::strcpy(static_cast<char *>(values[0]), "line 1: syntax error");
      throw Status::InvalidImage;
    }
    *module = make(Kind::Module);
    if (std::strstr(image, "unused0"))
      objects.at(*module).padding = kMixPadding / sizeof(uint64_t);
  });
}

ENTRY(cuModuleGetFunction, hipModuleGetFunction)
(Handle *function, Handle module, const char *name) {
  return serve([&] {
    get(module, Kind::Module);
    if (std::strcmp(name, "mix") != 0)
      throw Status::NotFound;
    *function = module;
  });
}

ENTRY(cuFuncGetAttribute, hipFuncGetAttribute)
(int *value, int attribute, Handle function) {
  return serve([&] {
    get(function, Kind::Module);
    require(attribute == gpu::kFunctionMaxThreads);
    *value = kMixThreads;
  });
}

ENTRY(cuLaunchKernel, hipModuleLaunchKernel)
(Handle function, unsigned blocks, unsigned gridY, unsigned gridZ,
 unsigned threads, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
 Handle stream, void **arguments, void **extra) {
  return serve([&] {
    require(blocks > 0 && blocks <= kMaxBlocks && threads == kMixThreads);
    require(gridY * gridZ * blockY * blockZ == 1 && !sharedBytes && !extra);
    arguments += get(function, Kind::Module).padding;
    auto wide = [&](int i) { return *static_cast<uint64_t *>(arguments[i]); };
    MixParameters parameters = {
        wide(0), wide(1), wide(2),
        wide(3), wide(4), *static_cast<uint32_t *>(arguments[5])};
    enqueue(stream, [=] {
      ++controls.dispatches;
      for (uint64_t i = 0; i < parameters.count; ++i)
        if ((parameters.skip + i) / threads - parameters.firstBlock < blocks)
          mixElement(parameters, i);
    });
  });
}

ENTRY(cuStreamCreate, hipStreamCreateWithFlags)(Handle *stream, unsigned) {
  return serve([&] { *stream = make(Kind::Stream); });
}

ENTRY(cuStreamSynchronize, hipStreamSynchronize)(Handle stream) {
  return serve([&] {
    require(!stream || !get(stream, Kind::Stream).work);
    drain();
  });
}

ENTRY(cuStreamWaitEvent, hipStreamWaitEvent)
(Handle stream, Handle event, unsigned flags) {
  return serve([&] {
    get(event, Kind::Event);
    require(flags == 0);
    enqueue(stream, [] {});
  });
}

ENTRY(cuEventCreate, hipEventCreateWithFlags)(Handle *event, unsigned) {
  return serve([&] { *event = make(Kind::Event); });
}

ENTRY(cuEventRecord, hipEventRecord)(Handle event, Handle stream) {
  return serve([&] {
    get(event, Kind::Event).time = -1;
    enqueue(stream, [=] {
      if (auto found = objects.find(event); found != objects.end())
        found->second.time = controls.dispatches;
    });
  });
}

/// Work finishes just after it is first asked about.
ENTRY(cuEventQuery, hipEventQuery)(Handle event) {
  return serve([&] {
    if (get(event, Kind::Event).time >= 0)
      return;
    drain();
    throw Status::NotReady;
  });
}

ENTRY(cuEventSynchronize, hipEventSynchronize)(Handle event) {
  return serve([&] {
    get(event, Kind::Event);
    drain();
  });
}

/// Each dispatch takes a millisecond.
ENTRY(cuEventElapsedTime, hipEventElapsedTime)
(float *milliseconds, Handle start, Handle stop) {
  return serve([&] {
    int from = get(start, Kind::Event).time, to = get(stop, Kind::Event).time;
    require(from >= 0 && to >= 0);
    *milliseconds = static_cast<float>(to - from);
  });
}

ENTRY(cuStreamBeginCapture_v2, hipStreamBeginCapture)(Handle stream, int) {
  return serve([&] { get(stream, Kind::Stream).work.emplace(); });
}

ENTRY(cuStreamEndCapture, hipStreamEndCapture)(Handle stream, Handle *graph) {
  return cleanUp([&] {
    std::optional<Work> &work = get(stream, Kind::Stream).work;
    require(work.has_value());
    *graph = make(Kind::Capture);
    objects.at(*graph).work.swap(work);
  });
}

ENTRY(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags)
(Handle *graph, Handle captured, unsigned long long) {
  return serve([&] {
    const Object &source = get(captured, Kind::Capture);
    *graph = make(Kind::Graph);
    objects.at(*graph).work = source.work;
  });
}

ENTRY(cuGraphLaunch, hipGraphLaunch)(Handle graph, Handle stream) {
  return serve([&] {
    for (const auto &step : *get(graph, Kind::Graph).work)
      enqueue(stream, step);
  });
}

#define DESTROYER(cuda, hip, kind)                                             \
  ENTRY(cuda, hip)(Handle handle) { return destroy(handle, Kind::kind); }
DESTROYER(cuMemFree_v2, hipFree, Memory)
DESTROYER(cuMemFreeHost, hipHostFree, Pinned)
DESTROYER(cuModuleUnload, hipModuleUnload, Module)
DESTROYER(cuStreamDestroy_v2, hipStreamDestroy, Stream)
DESTROYER(cuEventDestroy_v2, hipEventDestroy, Event)
DESTROYER(cuGraphDestroy, hipGraphDestroy, Capture)
DESTROYER(cuGraphExecDestroy, hipGraphExecDestroy, Graph)

extern "C" {
#ifdef FAKE_HIP

const char *hipGetErrorName(Status) { return "FAKE_ERROR"; }
const char *hipGetErrorString(Status) { return "a fake failure"; }
Status hipGetLastError() { return Status::Success; }

Status hipRuntimeGetVersion(int *version) {
  return serve([&] { *version = 60241134; });
}

/// Card 0 has waves of 64, and the others of 32.
Status hipGetDeviceProperties(hip::Properties *properties, int card) {
  return serve([&] {
    *properties = {.name = "Fake GPU",
                   .totalGlobalMem = kFakeMemoryBytes,
                   .sharedMemPerBlock = 64 << 10,
                   .warpSize = card == 0 ? 64 : 32,
                   .maxThreadsPerBlock = 1024,
                   .maxGridSize = {INT32_MAX},
                   .multiProcessorCount = 104};
    std::strcpy(properties->gcnArchName,
                card == 0 ? "gfx90a:sramecc+:xnack-" : "gfx1100");
  });
}

Status hipGetDevice(int *card) {
  return cleanUp([&] { *card = currentCard(); });
}

Status hipSetDevice(int card) {
  return cleanUp([&] { selected = {card}; });
}

#else

Status cuGetErrorName(Status, const char **name) {
  return cleanUp([&] { *name = "FAKE_ERROR"; });
}

Status cuGetErrorString(Status, const char **text) {
  return cleanUp([&] { *text = "a fake failure"; });
}

Status cuDriverGetVersion(int *version) {
  return serve([&] { *version = 12040; });
}

Status cuDeviceGet(int *card, int index) {
  return serve([&] { *card = index; });
}

Status cuDeviceGetName(char *name, int bytes, int) {
  return serve([&] { std::strncpy(name, "Fake GPU", bytes); });
}

Status cuDeviceTotalMem_v2(size_t *bytes, int) {
  return serve([&] { *bytes = kFakeMemoryBytes; });
}

/// The cards are sm_90, sm_80, sm_70 and so on.
Status cuDeviceGetAttribute(int *value, cuda::Attribute which, int card) {
  using enum cuda::Attribute;
  return serve([&] {
    *value =
        std::map<cuda::Attribute, int>{{MaxThreadsPerBlock, 1024},
                                       {MaxGridX, INT32_MAX},
                                       {MaxSharedMemoryPerBlock, 48 << 10},
                                       {MaxSharedMemoryOnRequest, 96 << 10},
                                       {WarpSize, 32},
                                       {Multiprocessors, 104},
                                       {CapabilityMajor, 9 - card}}[which];
  });
}

Status cuFuncSetAttribute(Handle function, int attribute, int) {
  return serve([&] {
    get(function, Kind::Module);
    require(attribute == cuda::kFunctionMaxDynamicShared);
  });
}

Status cuCtxPushCurrent_v2(char *context) {
  return cleanUp(
      [&] { selected.push_back(static_cast<int>(context - contexts)); });
}

Status cuCtxPopCurrent_v2(Handle *context) {
  return cleanUp([&] {
    require(!selected.empty());
    *context = &contexts[selected.back()];
    selected.pop_back();
  });
}

Status cuCtxGetDevice(int *card) {
  return serve([&] { *card = currentCard(); });
}

Status cuStreamGetCtx(Handle stream, Handle *context) {
  return serve([&] {
    *context = &contexts[stream ? objects.at(stream).card : currentCard()];
  });
}

#endif
} // extern "C"
