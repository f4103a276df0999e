// The CUDA and HIP drivers against their doubles, and against the real
// libraries where these have no card.

#include "runtime/drivers/gpu/SharedLibrary.h"
#include "runtime/drivers/gpu/StreamApi.h"
#include "tests/drivers/FakeGpu.h"
#include "tests/drivers/Harness.h"

#include <unistd.h>

namespace dspk::test {
namespace {

using driver::gpu::Status;

class Double : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    FakeControls *(*find)() = nullptr;
    driver::SharedLibrary("", {path().c_str()}, "").bind(find, "fakeControls");
    fake = find();
    initial = *fake;
    initialCard = fake->currentCard();
  }

  void TearDown() override {
    EXPECT_EQ(fake->liveObjects, initial.liveObjects);
    EXPECT_EQ(fake->misuses, 0);
    EXPECT_EQ(fake->currentCard(), initialCard);
    fake->cards = initial.cards;
    fake->callsBeforeFailure = -1;
  }

  bool isCuda() const { return GetParam() == "cuda"; }
  std::string path() const { return fixturePath("fake_" + GetParam() + ".so"); }
  auto start() const { return startDriver(GetParam(), path()); }

  void failAfter(int calls, Status status) {
    fake->callsBeforeFailure = calls;
    fake->failure = static_cast<int>(status);
  }

  FakeControls *fake = nullptr;
  FakeControls initial;
  int initialCard = 0;
};

TEST_P(Double, DescribesEachCard) {
  std::vector<DeviceInfo> cards = start()->enumerate();
  ASSERT_EQ(cards.size(), 2U);
  EXPECT_EQ(cards[0].target, isCuda() ? "sm_90" : "gfx90a");
  EXPECT_EQ(cards[1].target, isCuda() ? "sm_80" : "gfx1100");
  EXPECT_EQ(cards[0].driverVersion, isCuda() ? "CUDA 12.4" : "HIP 6.2.41134");
  EXPECT_EQ(cards[0].units, 104U);
  EXPECT_EQ(cards[0].memoryBytes, kFakeMemoryBytes);
}

TEST_P(Double, RanksTargets) {
  auto device = start()->open(0);
  for (const char *target : {"sm_100", "sm_90a", "sm_", "sm_-1", "gfx942"})
    EXPECT_EQ(device->rankTarget(target), 0) << target;
  if (isCuda()) {
    EXPECT_GT(device->rankTarget("sm_75"), 0);
    EXPECT_GT(device->rankTarget("sm_90"), device->rankTarget("sm_75"));
  } else {
    EXPECT_GT(device->rankTarget("gfx90a"), 0);
  }
}

TEST_P(Double, SaysWhatToCheckWhenUnavailable) {
  const char *tool = isCuda() ? "nvidia-smi" : "rocminfo";
  failAfter(0, static_cast<Status>(999));
  EXPECT_TRUE(throws(ErrorCode::Unavailable, "FAKE_ERROR", [&] { start(); }));
  fake->cards = 0;
  EXPECT_TRUE(throws(ErrorCode::Unavailable,
                     std::string("no device; check ") + tool,
                     [&] { start(); }));
  EXPECT_TRUE(throws(ErrorCode::Unavailable, "_LIBRARY", [&] {
    startDriver(GetParam(), fixturePath("absent.so"));
  }));
  EXPECT_TRUE(throws(ErrorCode::Unavailable, "Init; install a newer",
                     [&] { startDriver(GetParam(), fixturePath("Mix0.so")); }));
}

TEST_P(Double, RefusesCodeBeyondTheCard) {
  auto device = start()->open(1);
  auto refuses = [&](driver::Requirements needs, std::string_view words) {
    MixCode mix(*device);
    mix.code.requirements = needs;
    return throws(ErrorCode::Unsupported, words,
                  [&] { device->load(mix.code); });
  };
  EXPECT_TRUE(refuses({.threads = 2048}, "allows 1024"));
  EXPECT_TRUE(refuses({.threads = 128}, "has resources for 64"));
  EXPECT_TRUE(refuses({.fastMemoryBytes = 1 << 20}, "shared memory"));
  EXPECT_TRUE(refuses({.subgroupSize = 64}, "the device's have 32"));
  EXPECT_TRUE(refuses({.features = 1 << 20}, "which the device lacks"));
}

TEST_P(Double, ReportsWhyCodeDoesNotLoad) {
  auto device = start()->open(0);
  MixCode mix(*device);
  mix.setBytes("this is not the code of any kernel");
  EXPECT_TRUE(throws(ErrorCode::InvalidData,
                     isCuda() ? "'mix' (line 1: syntax error)" : "'mix'",
                     [&] { device->load(mix.code); }));
}

TEST_P(Double, RefusesAGridThatTheCodeCannotNumber) {
  auto device = start()->open(0);
  auto queue = device->createQueue();
  MixCode code(*device);
  driver::Field narrow = {code.code.firstBlock->offset, 4};
  for (auto firstBlock : {std::optional<driver::Field>(), {narrow}}) {
    code.code.firstBlock = firstBlock;
    MixKernel mix(*device, code.code);
    EXPECT_TRUE(throws(ErrorCode::Unsupported, "in pieces", [&] {
      queue->launch(mix(0, 0, 0, 1, uint64_t{kMixThreads} << 31));
    }));
  }
  queue->synchronize();
  EXPECT_EQ(fake->dispatches, initial.dispatches);
}

TEST_P(Double, ReportsEveryFailingCallAndLeaksNothing) {
  auto device = start()->open(1);
  Address memory = device->allocate(8);
  auto cleaner = device->createQueue();
  auto useEverything = [&] {
    device->free(device->allocate(1));
    device->freePinned(device->allocatePinned(1));
    MixKernel mix(*device);
    auto queue = device->createQueue();
    auto event = device->createEvent();
    std::vector<driver::Command> commands = {
        driver::Fill{memory, 0, 4}, mix(memory, memory, 1),
        driver::Copy{memory, memory + 4, 4}};
    auto graph = device->createGraph(commands);
    uint32_t word = 0;
    queue->upload(&word, memory, sizeof(word));
    queue->replay(*graph);
    queue->signal(*event);
    queue->wait(*event);
    event->isDone();
    event->synchronize();
    event->secondsSince(*event);
    queue->download(memory, &word, sizeof(word));
    queue->synchronize();
  };

  failAfter(INT32_MAX, Status::Success);
  useEverything();
  int calls = INT32_MAX - fake->callsBeforeFailure;
  EXPECT_GT(calls, 20);
  for (int call = 0; call < calls; ++call) {
    failAfter(call, static_cast<Status>(700));
    EXPECT_TRUE(throws(ErrorCode::DeviceFailure, "FAKE_ERROR", useEverything))
        << "call " << call;
    cleaner->synchronize();
  }
  device->free(memory);
}

TEST_P(Double, ConvertsEventTimesToSeconds) {
  auto device = start()->open(0);
  auto queue = device->createQueue();
  auto before = device->createEvent(), after = device->createEvent();
  MixKernel mix(*device);
  queue->signal(*before);
  queue->launch(mix(0, 0, 0, 1, 1));
  queue->signal(*after);
  EXPECT_FALSE(after->isDone());
  EXPECT_TRUE(after->isDone());
  EXPECT_DOUBLE_EQ(after->secondsSince(*before), 1e-3);
}

TEST_P(Double, RefusesWhatItCannotAdopt) {
  auto driver = start();
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "context",
                     [&] { driver->adopt(nullptr); }));
  if (!isCuda())
    return;
  auto first = driver->open(0), second = driver->open(1);
  auto queue = first->createQueue();
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "another CUDA context",
                     [&] { second->adoptQueue(queue->nativeHandle()); }));

  fake->cards = 3;
  EXPECT_FALSE(start()->enumerate()[2].available());
  EXPECT_TRUE(
      throws(ErrorCode::Unavailable, "it is sm_70", [&] { start()->open(2); }));
}

INSTANTIATE_TEST_SUITE_P(, Double, testing::Values("cuda", "hip"),
                         [](const auto &info) { return info.param; });

// A driver binds all its symbols first, so these also show that they exist.

TEST(RealLibrary, HipWithoutACardSaysNoDevice) {
  if (access(DSPK_REAL_HIP, R_OK) != 0)
    GTEST_SKIP() << "libamdhip64 is not installed";
  if (access("/dev/kfd", F_OK) == 0)
    GTEST_SKIP() << "this machine has an AMD GPU";
  EXPECT_TRUE(throws(ErrorCode::Unavailable, "no device",
                     [] { startDriver("hip", DSPK_REAL_HIP); }));
}

TEST(RealLibrary, CudaStubIsNamedAsOne) {
  if (access(DSPK_CUDA_STUB, R_OK) != 0)
    GTEST_SKIP() << "the CUDA toolkit is not installed";
  if (findSubjects("cuda").front().driver)
    GTEST_SKIP() << "the stub would share its name with the loaded driver";
  EXPECT_TRUE(throws(ErrorCode::Unavailable, "the toolkit's stub",
                     [] { startDriver("cuda", DSPK_CUDA_STUB); }));
}

} // namespace
} // namespace dspk::test
