// Times what the runtime adds to a launch, with a kernel too small to matter.
//
//   time-launches DEVICE launch|replay
//
// prints two times, in seconds.

#include "dspk/Error.h"
#include "dspk/Library.h"

#include <chrono>
#include <cstdio>
#include <dlfcn.h>

namespace dspk::bench {
namespace {

/// More launches average the clock's cost away, but must fit a driver's queue.
constexpr int kLaunches = 200;
constexpr int kBatches = 31;

struct TinyFir {
  explicit TinyFir(Device device)
      : stream(device), x(stream, ElementType::F32, {2, 8}),
        h(stream, ElementType::F32, {2}), y(stream, ElementType::F32, {1, 8}) {
    std::vector<Kernel> kernels = libraryKernels();
    kernel = *std::ranges::find(kernels, "fir", &Kernel::name);
    stream.zero(x);
    stream.zero(h);
  }

  void launchBatch() {
    for (int launch = 0; launch < kLaunches; ++launch)
      kernel->launch(stream, {x, h, y});
  }

  Stream stream;
  Array x, h, y;
  std::optional<Kernel> kernel;
};

/// The median wall time of `batch`. The stream is idle when it starts.
template <typename Batch>
double timeBatch(Stream &stream, Batch batch) {
  std::vector<double> times;
  for (int run = 0; run < kBatches; ++run) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point start = Clock::now();
    batch();
    times.push_back(
        std::chrono::duration<double>(Clock::now() - start).count());
    stream.synchronize();
  }
  std::ranges::sort(times);
  return times[kBatches / 2];
}

template <typename... Parameters>
auto cudaFunction(const char *name) {
  static void *library = dlopen("libcuda.so.1", RTLD_NOW);
  auto *function =
      reinterpret_cast<int (*)(Parameters...)>(dlsym(library, name));
  return [=](Parameters... arguments) {
    if (!function || function(arguments...) != 0)
      throw Error(ErrorCode::DeviceFailure, std::string(name) + " failed");
  };
}

/// An empty kernel with no arguments: the least that the driver can be asked.
double timeRawCudaBatch(Stream &stream) {
  constexpr const char *kPtx = ".version 6.3\n.target sm_75\n.address_size 64\n"
                               ".visible .entry empty() { ret; }\n";
  void *module = nullptr, *empty = nullptr;
  cudaFunction<void *>("cuCtxSetCurrent")(stream.device().nativeHandle());
  cudaFunction<void **, const char *>("cuModuleLoadData")(&module, kPtx);
  cudaFunction<void **, void *, const char *>("cuModuleGetFunction")(
      &empty, module, "empty");
  auto launch =
      cudaFunction<void *, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, void *, void **, void **>(
          "cuLaunchKernel");
  void *queue = stream.nativeHandle();
  double seconds = timeBatch(stream, [&] {
    for (int count = 0; count < kLaunches; ++count)
      launch(empty, 1, 1, 1, 32, 1, 1, 0, queue, nullptr, nullptr);
  });
  cudaFunction<void *>("cuModuleUnload")(module);
  return seconds;
}

/// The host's time for one launch, and for a raw one where the driver has a
/// single call for it, or else 0.
std::pair<double, double> timeLaunch(Device device) {
  TinyFir fir(device);
  double ours = timeBatch(fir.stream, [&] { fir.launchBatch(); });
  double raw =
      device.info().driver == "cuda" ? timeRawCudaBatch(fir.stream) : 0;
  return {ours / kLaunches, raw / kLaunches};
}

/// The time until a batch of launches is done, replayed and one by one.
std::pair<double, double> timeReplay(Device device) {
  TinyFir fir(device);
  Stream &stream = fir.stream;
  double separate = timeBatch(stream, [&] {
    fir.launchBatch();
    stream.synchronize();
  });
  RecordedWork recording = stream.record([&] { fir.launchBatch(); });
  double replayed = timeBatch(stream, [&] {
    stream.replay(recording);
    stream.synchronize();
  });
  return {replayed, separate};
}

} // namespace
} // namespace dspk::bench

int main(int argc, char **argv) try {
  using namespace dspk::bench;
  if (argc != 3)
    throw std::invalid_argument("expected DEVICE launch|replay");
  auto *measure =
      argv[2] == std::string_view("replay") ? timeReplay : timeLaunch;
  auto [first, second] = measure(dspk::Device::open(argv[1]));
  std::printf("%g %g\n", first, second);
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "time-launches: error: %s\n", error.what());
  return 1;
}
