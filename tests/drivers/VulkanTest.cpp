// What only the Vulkan driver does. The script on-lavapipe says in the
// environment what to expect of the device.

#include "dspk/TuningCache.h"
#include "runtime/support/Environment.h"
#include "runtime/support/Files.h"
#include "tests/drivers/Harness.h"

#include <dlfcn.h>

#include <atomic>
#include <thread>

namespace dspk::test {
namespace {

namespace fs = std::filesystem;

class Vulkan : public DeviceTest {
protected:
  void expectMixWorks() {
    MixKernel mix(*device);
    Address memory = upload(pattern(9));
    queue->launch(mix(memory, memory, 9));
    EXPECT_EQ(download(memory, 9), mixAll(pattern(9)));
  }
};

TEST_P(Vulkan, IsValidatedWhenThatIsAsked) {
  if (detail::environment("VK_INSTANCE_LAYERS").empty())
    GTEST_SKIP() << "VK_INSTANCE_LAYERS is not set";
  EXPECT_TRUE(
      dlopen("libVkLayer_khronos_validation.so", RTLD_NOW | RTLD_NOLOAD));
}

TEST_P(Vulkan, FlagsSoftwareDevices) {
  DeviceInfo info = device->info();
  if (!info.model.starts_with("llvmpipe"))
    GTEST_SKIP() << "this is not lavapipe";
  EXPECT_TRUE(info.software);
}

TEST_P(Vulkan, GivesEachSubgroupSizeThatItAccepts) {
  TestCode kernel("Subgroup.spv", "subgroup");
  kernel.code.parameterBytes = sizeof(Address);
  Address result = allocate(sizeof(uint32_t));
  Words accepted;
  for (uint32_t size = 1; size <= kMixThreads; size *= 2) {
    kernel.code.requirements.subgroupSize = size;
    if (!device->whyUnfit(kernel.code.requirements, 0).empty())
      continue;
    auto program = device->load(kernel.code);
    queue->launch({program.get(), std::as_bytes(std::span(&result, 1)), 1});
    EXPECT_EQ(download(result, 1)[0], size);
    accepted.push_back(size);
  }
  EXPECT_FALSE(accepted.empty());
  if (auto expected = detail::parseNumber<uint32_t>(
          detail::environment("DSPK_TEST_SUBGROUP_SIZE"))) {
    EXPECT_EQ(accepted, Words{*expected});
  }
}

TEST_P(Vulkan, KnowsWhetherLoopsAreCutShort) {
  constexpr uint32_t kRounds = 100'000;
  MixKernel mix(*device);
  Address memory = upload(pattern(2));
  queue->launch(mix(memory, memory, 2, kRounds));
  bool cut = download(memory, 2) != mixAll(pattern(2), kRounds);
  for (auto iterations : {std::optional<int64_t>(), {kRounds}}) {
    std::string reason = device->whyUnfit({}, iterations);
    EXPECT_EQ(reason.find("silently ends") != std::string::npos, cut) << reason;
  }
}

TEST_P(Vulkan, RefusesModulesThatWouldCrashTheDriver) {
  auto refuses = [&](ErrorCode code, std::string_view words, auto damage) {
    MixCode mix(*device);
    damage(mix);
    return throws(code, words, [&] { device->load(mix.code); });
  };
  for (size_t lost : {4, 12})
    EXPECT_TRUE(refuses(ErrorCode::InvalidData, "cut short", [&](MixCode &mix) {
      mix.setBytes(mix.bytes.substr(0, mix.bytes.size() - lost));
    }));
  EXPECT_TRUE(refuses(ErrorCode::InvalidData, "32 threads", [](MixCode &mix) {
    mix.code.requirements.threads = 32;
  }));
  EXPECT_TRUE(
      refuses(ErrorCode::Unsupported, "shared memory", [](MixCode &mix) {
        mix.code.requirements.fastMemoryBytes = 1 << 30;
      }));
}

TEST_P(Vulkan, RefusesAddressesOutsideItsBuffers) {
  Address memory = allocate(100);
  for (driver::Fill fill : {driver::Fill{memory + 1, 0, 100}, {1, 0, 1}})
    EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "in no buffer",
                       [&] { queue->fill(fill); }));
  expectMixWorks();
}

TEST_P(Vulkan, StartsWorkThatNobodyWaitsFor) {
  std::span<uint32_t> host = allocatePinned(1);
  std::atomic_ref word(host[0]);
  word = 0;
  queue->download(upload({42}), host.data(), sizeof(uint32_t));
  while (word == 0)
    std::this_thread::yield();
  queue->synchronize();
  EXPECT_EQ(word, 42U);
}

TEST_P(Vulkan, PipelineCacheSurvivesGarbageAndUnwritableFolders) {
  std::string folder = testing::TempDir() + "dspk-pipelines-XXXXXX";
  ASSERT_TRUE(mkdtemp(folder.data()));
  setCacheDirectory(folder);
  expectMixWorks();
  fs::path file = *fs::directory_iterator(folder + "/vulkan");
  std::string sound = detail::readFile(file);

  // A sound file is used, and so is not rewritten.
  fs::last_write_time(file, fs::file_time_type());
  expectMixWorks();
  EXPECT_TRUE(fs::last_write_time(file) == fs::file_time_type());

  for (const std::string &damaged : {std::string(), std::string(999, '?'),
                                     sound.substr(0, sound.size() - 1)}) {
    detail::writeFileAtomically(file, damaged);
    expectMixWorks();
    EXPECT_NE(detail::readFile(file), damaged);
  }

  clearTuningCache();
  EXPECT_FALSE(fs::exists(file));
  expectMixWorks();

  // Not even root can make a folder inside a file.
  setCacheDirectory(file);
  expectMixWorks();
  setCacheDirectory({});
  fs::remove_all(folder);
}

INSTANTIATE_TEST_SUITE_P(, Vulkan, testing::ValuesIn(findSubjects("vulkan")),
                         testing::PrintToStringParamName());

TEST(VulkanLoader, SaysWhatToCheckWhenMissing) {
  EXPECT_TRUE(throws(ErrorCode::Unavailable, "DSPK_VULKAN_LIBRARY",
                     [] { startDriver("vulkan", fixturePath("absent.so")); }));
}

} // namespace
} // namespace dspk::test
