#include "Fixture.h"

#include <atomic>
#include <cstdlib>
#include <thread>

// ThreadSanitizer otherwise kills a forked child that starts a thread.
extern "C" const char *__tsan_default_options() { return "die_after_fork=0"; }

namespace dspk::test {
namespace {

using ProcessTest = RuntimeTest;

const Specs kTwoVariants = {{.cost = 9}, {.name = "fast", .layout = "rows"}};

TEST_F(ProcessTest, ThreadsShareKernelsStreamsAndDevices) {
  setTuningMode(TuningMode::On);
  Kernel kernel = filterKernel(kTwoVariants);
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i)
    threads.emplace_back([&, i] {
      Stream own(Device::open(i % 2 ? "fake:1" : "fake:2"));
      for (int round = 0; round < 20; ++round)
        for (Stream *stream : {&cpu, &gpu, &own, &gpu.device().defaultStream()})
          FilterCase(*stream, 10 + 7 * round).run(kernel);
    });
}

TEST_F(ProcessTest, ThreadsTuneAClassOnce) {
  setTuningMode(TuningMode::On);
  Kernel kernel = filterKernel(kTwoVariants);
  FilterCase(gpu).run(kernel);
  unsigned trialLaunches = fake.launches[9];
  clearTuningCache();
  fake.reset();
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i)
      threads.emplace_back([&] { FilterCase(gpu).run(kernel); });
  }
  EXPECT_EQ(fake.launches[9], trialLaunches);
}

TEST_F(ProcessTest, LaunchesFromDestructorsAsAThreadEnds) {
  // It is older than the runtime's own thread-local state, and so outlives it,
  // as every static outlives the main thread's.
  struct Flusher {
    ~Flusher() { flush(); }
    std::function<void()> flush;
  };
  Kernel kernel = probeKernel();
  std::vector<uint64_t> ids(3);
  auto launch = [&] { kernel.launch(cpu, {View::of(ids)}); };
  std::jthread([&] {
    static thread_local Flusher flusher{launch};
    launch();
    std::ranges::fill(ids, 0);
  }).join();
  EXPECT_THAT(ids, Each(testing::Ne(0U)));
}

TEST_F(ProcessTest, ForkedChildWorksOnTheCpuWhileTheParentIsBusy) {
  setTuningMode(TuningMode::On);
  Kernel kernel = filterKernel(kTwoVariants);
  FilterCase(cpu).run(kernel);
  std::jthread busy([&](const std::stop_token &stop) {
    while (!stop.stop_requested()) {
      FilterCase(cpu).run(kernel);
      clearTuningCache();
    }
  });
  for (int i = 0; i < 20; ++i)
    EXPECT_TRUE(succeeds(startChild([&] {
      FilterCase(cpu, 500).run(kernel);
      FilterCase(cpu).run(filterKernel());
    })));
}

TEST_F(ProcessTest, ForkedChildIsRefusedTheGpu) {
  std::optional<Kernel> kernel = filterKernel();
  std::optional<FilterCase> data(gpu);
  data->run(*kernel);
  EXPECT_TRUE(succeeds(startChild([&] {
    EXPECT_ERROR(Unavailable, "forked",
                 kernel->launch(gpu, {data->x, data->h, data->y}));
    EXPECT_ERROR(Unavailable, "forked", gpu.synchronize());
    EXPECT_ERROR(Unavailable, "forked", Buffer(gpu, 1));
    EXPECT_ERROR(Unavailable, "forked", Device::open("fake:2"));
    fake.reset();
    data.reset();
    kernel.reset();
    gpu = cpu;
    EXPECT_EQ(fake.synchronizations, 0U);
  })));
  data->run(*kernel);
}

} // namespace
} // namespace dspk::test
