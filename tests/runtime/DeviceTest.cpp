#include "Fixture.h"

#include "runtime/drivers/Driver.h"
#include "runtime/drivers/cpu/Host.h"
#include "runtime/support/Files.h"

#include <sched.h>

namespace dspk::test {
namespace {

using DeviceTest = RuntimeTest;

/// The threads that ran the blocks of one launch.
std::set<uint64_t> threadsUsed(Stream &stream, const Kernel &probe) {
  std::vector<uint64_t> ids(200);
  probe.launch(stream, {View::of(ids)});
  return {ids.begin(), ids.end()};
}

TEST_F(DeviceTest, OpensByName) {
  EXPECT_EQ(Device::open("cpu"), Device::cpu());
  EXPECT_EQ(Device::open("fake"), Device::open("fake:1"));
  EXPECT_TRUE(Device::open("fake:0").info().software);
  EXPECT_EQ(&gpu.device().defaultStream(), &gpu.device().defaultStream());
  EXPECT_ERROR(Unavailable, "fake:3 is unavailable: it is switched off",
               Device::open("fake:3"));
  EXPECT_ERROR(Unavailable, "there is no fake:4", Device::open("fake:4"));
  EXPECT_REJECTED("no device 'tpu'", Device::open("tpu"));
  EXPECT_REJECTED("needs a number", Device::open("fake:-1"));
  EXPECT_REJECTED("one device", Device::open("cpu:1"));
}

TEST_F(DeviceTest, ListsEveryDriverWithItsReason) {
  driver::registerDriver("absent", []() -> std::unique_ptr<driver::Driver> {
    throw Error(ErrorCode::Unavailable, "install it");
  });
  std::vector<DeviceInfo> devices = Device::list();
  EXPECT_EQ(devices.front().name, "cpu");
  EXPECT_EQ(devices.back().name, "absent");
  EXPECT_EQ(devices.back().unavailableReason, "install it");
  EXPECT_ERROR(Unavailable, "absent is unavailable: install it",
               Device::open("absent:0"));
}

TEST_F(DeviceTest, PrefersWhatTheEnvironmentNamesAndNeverSoftware) {
  setenv("DSPK_DEVICE", "fake:2", 1);
  EXPECT_EQ(Device::open("auto").name(), "fake:2");
  setenv("DSPK_DEVICE", "fake:3", 1);
  EXPECT_ERROR(Unavailable, "DSPK_DEVICE: fake:3", Device::preferred());
  unsetenv("DSPK_DEVICE");
  EXPECT_FALSE(Device::preferred().info().software);
}

TEST_F(DeviceTest, EnvironmentCapsTheInstructionSet) {
  setenv("DSPK_CPU_TARGET", kHostTarget, 1);
  EXPECT_THAT(cpu::hostTargets(), ElementsAre(kHostTarget));
  setenv("DSPK_CPU_TARGET", "z80", 1);
  EXPECT_REJECTED("DSPK_CPU_TARGET is 'z80'", cpu::hostTargets());
  unsetenv("DSPK_CPU_TARGET");
  EXPECT_TRUE(Device::cpu().supports(Device::cpu().info().target));
  EXPECT_FALSE(Device::cpu().supports("sm_90"));
}

TEST_F(DeviceTest, ReadsCgroupQuotas) {
  auto write = [&](const char *path, const char *text) {
    detail::writeFileAtomically(folder / path, text);
  };
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "max 100000\n");
  write("a/b/c/cpu.max", "800000 100000\n");
  EXPECT_EQ(cpu::cgroupCores("0::/a/b/c\n", folder), 3U);
  EXPECT_EQ(cpu::cgroupCores("0::/\n", folder), std::nullopt);
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu::cgroupCores("4:cpu,cpuacct:/unseen/job\n", folder), 1U);
  EXPECT_EQ(cpu::cgroupCores("3:cpuset:/\n", folder), std::nullopt);
}

TEST_F(DeviceTest, SharesBlocksAmongThreadsWithinTheLimit) {
  if (threadLimit() < 2)
    GTEST_SKIP() << "this process may use only one core";
  Kernel probe = probeKernel();
  std::set<uint64_t> threads;
  for (int i = 0; i < 10000 && threads.size() < 2; ++i)
    threads.merge(threadsUsed(cpu, probe));
  EXPECT_GE(threads.size(), 2U);
  EXPECT_FALSE(threads.contains(0)) << "fast memory was shared or misaligned";

  setThreadLimit(1);
  EXPECT_THAT(threadsUsed(cpu, probe), ElementsAre(pthread_self()));
  setThreadLimit(1'000'000);
  EXPECT_EQ(threadLimit(), Device::cpu().info().units);
  setThreadLimit(0);
}

TEST_F(DeviceTest, LimitFollowsAffinityAndTheEnvironment) {
  EXPECT_TRUE(succeeds(startChild([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(threadLimit(), 1U);
  })));
  EXPECT_TRUE(succeeds(startChild([] {
    setenv("DSPK_NUM_THREADS", "many", 1);
    EXPECT_REJECTED("DSPK_NUM_THREADS is 'many'", threadLimit());
    setenv("DSPK_NUM_THREADS", "1", 1);
    EXPECT_EQ(threadLimit(), 1U);
  })));
}

} // namespace
} // namespace dspk::test
