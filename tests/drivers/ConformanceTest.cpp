// The promises of Driver.h, checked alike on every device that is present.

#include "tests/drivers/Harness.h"

#include <algorithm>
#include <thread>

namespace dspk::test {
namespace {

using Bytes = std::vector<uint8_t>;
constexpr size_t kWord = sizeof(uint32_t);

class Conformance : public DeviceTest {
protected:
  bool isCpu() const { return GetParam().name.starts_with("cpu"); }
};

TEST_P(Conformance, DescribesItself) {
  DeviceInfo info = device->info();
  EXPECT_NE(info.model, "");
  EXPECT_GT(info.units, 0U);
  EXPECT_GT(info.memoryBytes, 0U);
  EXPECT_EQ(info.model, GetParam().driver->enumerate()[GetParam().index].model);
  EXPECT_GT(device->rankTarget(info.target), 0);
  EXPECT_EQ(device->rankTarget("abacus"), 0);
  EXPECT_EQ(device->whyUnfit({.target = info.target}, 1), "");
  std::cout << info.model << ", " << info.driverVersion << ", " << info.target
            << ", " << info.units << " units\n";
}

TEST_P(Conformance, AlignsAllocations) {
  for (size_t count : {1, 3, 61, 385, 1 << 20}) {
    EXPECT_EQ(allocate(count) % 256, 0U);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(allocatePinned(count).data()) % 64,
              0U);
  }
}

TEST_P(Conformance, SurvivesRunningOutOfMemory) {
  Address before = upload(pattern(100));
  for (size_t bytes : {size_t{1} << 50, size_t{1} << 62})
    EXPECT_TRUE(throws(ErrorCode::OutOfMemory, std::to_string(bytes),
                       [&] { device->allocate(bytes); }));
  EXPECT_EQ(download(before, 100), pattern(100));
  EXPECT_EQ(download(upload(pattern(7)), 7), pattern(7));
}

TEST_P(Conformance, TransfersAnySize) {
  // The largest goes round any driver's staging memory.
  for (size_t count : {1, 385, 1 << 20, (5 << 20) + 3}) {
    Words words = pattern(count);
    EXPECT_TRUE(download(upload(words), count) == words) << count;
  }
}

TEST_P(Conformance, ReadsPageableMemoryBeforeUploadReturns) {
  constexpr uint32_t kCount = 300;
  Address memory = allocate(kCount * kWord);
  for (uint32_t i = 0, word = 0; i < kCount; ++i) {
    word = pattern(kCount)[i];
    queue->upload(&word, memory + i * kWord, kWord);
  }
  EXPECT_EQ(download(memory, kCount), pattern(kCount));
}

TEST_P(Conformance, TransfersPartsOfPinnedMemory) {
  std::span<uint32_t> host = allocatePinned(200);
  Words expected = pattern(200);
  std::ranges::copy(expected, host.begin());
  Address memory = allocate(50 * kWord);
  queue->upload(&host[3], memory, 50 * kWord);
  queue->download(memory + kWord, &host[101], 49 * kWord);
  queue->synchronize();
  std::copy_n(&expected[4], 49, &expected[101]);
  EXPECT_EQ(Words(host.begin(), host.end()), expected);
}

TEST_P(Conformance, FillsAndCopiesAtAnyAlignment) {
  constexpr size_t kSize = 96, kHalf = kSize / 2;
  Address memory = allocate(kSize);
  uint8_t value = 0x80;
  for (size_t offset = 0; offset < 5; ++offset)
    for (size_t bytes : {1, 2, 3, 4, 5, 7, 8, 33}) {
      queue->fill({memory, 1, kSize});
      queue->fill({memory + offset, ++value, bytes});
      queue->copy({memory + offset, memory + kHalf + 3, bytes});
      Bytes expected(kSize, 1);
      std::fill_n(&expected[offset], bytes, value);
      std::fill_n(&expected[kHalf + 3], bytes, value);
      ASSERT_EQ(download<uint8_t>(memory, kSize), expected)
          << bytes << " bytes at " << offset;
    }
}

TEST_P(Conformance, LaunchWritesItsOutputAndNothingBeside) {
  for (uint32_t padding : {0U, kMixPadding}) {
    MixKernel mix(*device, padding);
    for (size_t count : {1, 63, 64, 65, 385}) {
      Address output = upload(Words(count + 2, 7));
      queue->launch(mix(output + kWord, upload(pattern(count)), count, 3));
      Words expected = mixAll(pattern(count), 3);
      expected.insert(expected.begin(), 7);
      expected.push_back(7);
      EXPECT_EQ(download(output, count + 2), expected) << padding;
    }
  }
}

TEST_P(Conformance, RunsThousandsOfCommandsInOrder) {
  MixKernel narrow(*device), wide(*device, kMixPadding);
  Words expected = pattern(200);
  Address a = upload(expected), b = allocate(200 * kWord);
  for (uint32_t step = 0; step < 1200; ++step) {
    queue->launch((step % 3 ? narrow : wide)(b, a, 200, 1 + step % 5));
    queue->copy({b, a, 200 * kWord});
    expected = mixAll(expected, 1 + step % 5);
  }
  EXPECT_EQ(download(a, 200), expected);
}

TEST_P(Conformance, RunsMoreBlocksThanOneDispatchHolds) {
  // Just past each limit that is known: Vulkan's least, 2^32 threads, CUDA's.
  std::vector<uint64_t> limits = {65535};
  if (!isCpu() && !device->info().software)
    limits.insert(limits.end(), {UINT32_MAX / kMixThreads, INT32_MAX});
  constexpr size_t kCount = 5 * kMixThreads;
  for (uint32_t padding : {0U, kMixPadding}) {
    MixKernel mix(*device, padding);
    for (uint64_t limit : limits) {
      // In place, so that a block that ran twice would show.
      Address memory = upload(pattern(kCount));
      queue->launch(mix(memory, memory, kCount, 1, (limit - 2) * kMixThreads));
      EXPECT_EQ(download(memory, kCount), mixAll(pattern(kCount))) << limit;
    }
    limits.resize(1);
  }
}

TEST_P(Conformance, FinishesEveryLoopThatItAccepts) {
  MixKernel mix(*device);
  Address input = upload(pattern(3)), output = allocate(3 * kWord);
  for (uint32_t rounds : {0, 10'000, 16'383, 65'535, 65'536, 1'000'000}) {
    if (!device->whyUnfit({}, rounds).empty()) {
      EXPECT_GT(rounds, 10'000U);
      EXPECT_NE(device->whyUnfit({}, std::nullopt), "");
      continue;
    }
    queue->launch(mix(output, input, 3, rounds));
    EXPECT_EQ(download(output, 3), mixAll(pattern(3), rounds)) << rounds;
  }
}

TEST_P(Conformance, RefusesBadCodeAndStaysUsable) {
  MixCode misnamed(*device), garbled(*device);
  misnamed.code.entry = "absent";
  garbled.setBytes(std::string(64, '?'));
  EXPECT_THROW(device->load(misnamed.code), Error);
  EXPECT_THROW(device->load(garbled.code), Error);

  MixKernel mix(*device);
  Address memory = upload(pattern(9));
  queue->launch(mix(memory, memory, 9));
  EXPECT_EQ(download(memory, 9), mixAll(pattern(9)));
}

TEST_P(Conformance, TimesTheWorkBetweenEvents) {
  MixKernel mix(*device);
  constexpr size_t kCount = 1 << 14;
  Address memory = upload(pattern(kCount));
  auto start = device->createEvent(), middle = device->createEvent(),
       stop = device->createEvent();
  // More signals than a driver is likely to have queries for.
  for (int i = 0; i < 200; ++i)
    queue->signal(*start);
  queue->launch(mix(memory, memory, kCount, 100));
  queue->signal(*middle);
  queue->launch(mix(memory, memory, kCount, 100));
  queue->signal(*stop);
  stop->synchronize();

  EXPECT_TRUE(start->isDone() && middle->isDone() && stop->isDone());
  double first = middle->secondsSince(*start);
  double second = stop->secondsSince(*middle);
  EXPECT_GT(first, 0);
  EXPECT_GT(second, 0);
  EXPECT_NEAR(stop->secondsSince(*start), first + second,
              1e-3 * (first + second) + 1e-6);
}

TEST_P(Conformance, EventFinishesByPollingAlone) {
  std::span<uint32_t> host = allocatePinned(1);
  host[0] = 0;
  auto event = device->createEvent();
  queue->download(upload({42}), host.data(), kWord);
  queue->signal(*event);
  while (!event->isDone())
    std::this_thread::yield();
  EXPECT_EQ(host[0], 42U);
}

TEST_P(Conformance, EventsOrderQueues) {
  MixKernel mix(*device);
  constexpr size_t kCount = 4096;
  Words expected = pattern(kCount);
  Address memory = upload(expected);
  auto other = device->createQueue();
  for (int turn = 0; turn < 10; ++turn) {
    // It goes while its signal and the wait for it are pending.
    auto event = device->createEvent();
    queue->launch(mix(memory, memory, kCount, 200));
    queue->signal(*event);
    other->wait(*event);
    std::swap(queue, other);
    expected = mixAll(expected, 200);
  }
  EXPECT_EQ(download(memory, kCount), expected);
  other->synchronize();
}

TEST_P(Conformance, ReplaysAGraphOnPresentContents) {
  constexpr size_t kCount = 130;
  MixKernel narrow(*device), wide(*device, kMixPadding);
  Address a = upload(Words(kCount)), b = allocate(kCount * kWord);
  std::vector<driver::Command> commands = {
      narrow(b, a, kCount, 2), wide(b, b, kCount, 3, 65535 * kMixThreads - 7),
      driver::Copy{b, a, kCount * kWord}, driver::Fill{a + 1, 0xff, 2}};
  auto graph = device->createGraph(commands);
  commands.clear();
  EXPECT_EQ(download(a, kCount), Words(kCount)) << "recording ran the work";

  Words expected = pattern(kCount);
  queue->upload(expected.data(), a, kCount * kWord);
  for (int replay = 0; replay < 3; ++replay) {
    queue->replay(*graph);
    queue->launch(wide(a, a, kCount));
    expected = mixAll(expected, 5);
    expected[0] |= 0x00ffff00;
    expected = mixAll(expected);
  }
  EXPECT_EQ(download(a, kCount), expected);
}

TEST_P(Conformance, ServesManyThreads) {
  auto work = [&](uint32_t rounds) {
    constexpr size_t kCount = 500;
    MixKernel mix(*device);
    auto own = device->createQueue();
    auto event = device->createEvent();
    for (int turn = 0; turn < 20; ++turn) {
      Words words = pattern(kCount);
      Address memory = device->allocate(kCount * kWord);
      driver::Command launch = mix(memory, memory, kCount, rounds);
      auto graph = device->createGraph({&launch, 1});
      own->upload(words.data(), memory, kCount * kWord);
      own->launch(std::get<driver::Launch>(launch));
      own->replay(*graph);
      own->download(memory, words.data(), kCount * kWord);
      own->signal(*event);
      event->synchronize();
      EXPECT_EQ(words, mixAll(pattern(kCount), 2 * rounds));
      device->free(memory);
    }
    own->synchronize();
  };
  std::vector<std::jthread> threads;
  for (uint32_t rounds = 1; rounds <= 4; ++rounds)
    threads.emplace_back([=] { EXPECT_NO_THROW(work(rounds)); });
}

TEST_P(Conformance, AdoptsAContextAndStreamOrSaysThatItCannot) {
  driver::Driver &driver = *GetParam().driver;
  if (isCpu() || GetParam().name.starts_with("vulkan")) {
    EXPECT_TRUE(throws(ErrorCode::Unsupported, "adopt",
                       [&] { driver.adopt(device->nativeHandle()); }));
    EXPECT_TRUE(throws(ErrorCode::Unsupported, "adopt",
                       [&] { device->adoptQueue(queue->nativeHandle()); }));
    return;
  }

  auto guest = driver.adopt(device->nativeHandle());
  EXPECT_EQ(guest->info().target, device->info().target);
  MixKernel mix(*guest);
  for (void *stream : {queue->nativeHandle(), static_cast<void *>(nullptr)}) {
    Address memory = upload(pattern(70));
    queue->synchronize();
    auto adopted = guest->adoptQueue(stream);
    EXPECT_EQ(adopted->nativeHandle(), stream);
    adopted->launch(mix(memory, memory, 70));
    adopted->synchronize();
    adopted.reset();
    EXPECT_EQ(download(memory, 70), mixAll(pattern(70)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Conformance, testing::ValuesIn(findSubjects()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace dspk::test
