// Launches that borrow a workspace, and have a finishing dispatch.

#include "Fixture.h"

#include "runtime/pack/Pack_generated.h"

namespace dspk::test {
namespace {

class WorkspaceTest : public RuntimeTest {
protected:
  static Array zeros(Stream &stream, int64_t length) {
    Array array(stream, ElementType::F32, {length});
    stream.zero(array);
    return array;
  }

  Kernel kernel = stagedKernel("N 4 *");
};

TEST_F(WorkspaceTest, EachLaunchGetsZerosAndGivesThemBack) {
  for (Stream *stream : {&cpu, &gpu}) {
    Array a = zeros(*stream, 1000);
    uint64_t used = stream->device().memoryStats().usedBytes;
    for (int i = 0; i < 3; ++i)
      kernel.launch(*stream, {a});
    EXPECT_THAT(fetch(*stream, a), Each(3));
    EXPECT_EQ(stream->device().memoryStats().usedBytes, used);
  }
}

TEST_F(WorkspaceTest, ARecordingKeepsOneForAllItsLaunches) {
  Array a = zeros(gpu, 1024);
  uint64_t used = gpu.device().memoryStats().usedBytes;
  RecordedWork recording = gpu.record([&] {
    for (int i = 0; i < 5; ++i)
      kernel.launch(gpu, {a});
  });
  EXPECT_EQ(gpu.device().memoryStats().usedBytes, used + 4096);
  Array other = zeros(gpu, 1024);
  gpu.replay(recording);
  gpu.replay(recording);
  EXPECT_THAT(fetch(gpu, a), Each(10));
  EXPECT_THAT(fetch(gpu, other), Each(0));
}

TEST_F(WorkspaceTest, AReplayThatIsTunedRunsEachCommandOnce) {
  constexpr unsigned kSlow = 90'000'000, kGuess = 50'000'000, kBest = 5'000'000;
  constexpr int kReplays = 300;
  setTuningMode(TuningMode::Auto);
  kernel = stagedKernel(
      "N 4 *",
      {{.cost = kSlow},
       {.name = "guess", .layout = "rows", .cost = kGuess},
       {.name = "best", .layout = "rows", .cost = kBest, .blockCycles = "2"}});
  Array a = zeros(gpu, 40);
  RecordedWork recording = gpu.record([&] { kernel.launch(gpu, {a}); });
  for (int i = 0; i < kReplays; ++i) {
    gpu.replay(recording);
    gpu.synchronize();
  }
  EXPECT_THAT(fetch(gpu, a), Each(kReplays));
  EXPECT_EQ(kernel.launch(gpu, {a}).schedule, "best");
}

TEST_F(WorkspaceTest, OneThatTheDeviceCannotHoldIsRefused) {
  Array a = zeros(gpu, 4);
  EXPECT_ERROR(Unsupported, "needs a workspace of 4000000000000 bytes",
               stagedKernel("N 1000000000000 *").launch(gpu, {a}));
  EXPECT_ERROR(Unsupported, "workspace overflows",
               stagedKernel("N 9000000000000000000 *").launch(gpu, {a}));
}

TEST_F(WorkspaceTest, AParameterMustHaveItsArray) {
  EXPECT_ERROR(InvalidData, "a parameter that refers to nothing",
               filterKernel({{}}, [](schema::KernelT &edited) {
                 edited.instances[0]->variants[0]->parameters[0] = {
                     schema::ParameterKind::Workspace, 8, 0, 0, 0};
               }));
}

} // namespace
} // namespace dspk::test
