#include "runtime/drivers/cpu/Host.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"
#include "runtime/support/Text.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

namespace dspk::cpu {

using namespace detail;

std::vector<std::string_view> hostTargets() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  const std::pair<std::string_view, bool> known[] = {
      {"x86-64-v2", __builtin_cpu_supports("x86-64-v2")},
      {"x86-64-v3", __builtin_cpu_supports("x86-64-v3")},
      {"x86-64-v4", __builtin_cpu_supports("x86-64-v4")}};
#elif defined(__aarch64__)
  const std::pair<std::string_view, bool> known[] = {{"aarch64", true}};
#else
#error "dspk runs on x86-64 and AArch64"
#endif

  std::string_view cap = environment("DSPK_CPU_TARGET");
  std::vector<std::string_view> targets;
  for (auto [name, supported] : known) {
    if (supported)
      targets.push_back(name);
    if (name == cap)
      return targets;
  }
  if (!cap.empty())
    reject("DSPK_CPU_TARGET is '{}', but must be one of {}", cap,
           join(known, [](const auto &target) { return target.first; }));
  return targets;
}

static std::optional<unsigned> quotaOf(const std::filesystem::path &group) {
  // No limit reads as "max" in version 2 and as -1 in version 1.
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  return static_cast<unsigned>(std::ceil(quota / period));
}

std::optional<unsigned> cgroupCores(std::string_view membership,
                                    const std::filesystem::path &mount) {
  std::optional<unsigned> tightest;
  std::istringstream lines{std::string(membership)};
  std::string id, controllers, path;
  while (std::getline(lines, id, ':') &&
         std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    if (!controllers.empty() &&
        ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // A container may see only the top of this path, so every level is tried.
    std::filesystem::path root = controllers.empty() ? mount : mount / "cpu";
    for (auto group = std::filesystem::path(path).relative_path();;
         group = group.parent_path()) {
      if (std::optional<unsigned> cores = quotaOf(root / group))
        tightest = std::min(*cores, tightest.value_or(*cores));
      if (group.empty())
        break;
    }
  }
  return tightest;
}

unsigned availableCores() {
  // The process's mask, since the calling thread may be pinned.
  cpu_set_t mask;
  unsigned cores = sched_getaffinity(getpid(), sizeof(mask), &mask) == 0
                       ? CPU_COUNT(&mask)
                       : std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  std::string membership;
  std::getline(std::ifstream("/proc/self/cgroup"), membership, '\0');
  return std::min(cores,
                  cgroupCores(membership, "/sys/fs/cgroup").value_or(cores));
}

static std::string modelName() {
  // Only the first core's paragraph is read: the whole file is slow to make.
  std::ifstream file("/proc/cpuinfo");
  std::string model;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    size_t colon = line.find(": ");
    if (colon == std::string::npos)
      continue;
    if (line.starts_with("model name"))
      return line.substr(colon + 2);
    // ARM cores have numbers instead of a name.
    if (line.starts_with("CPU implementer") || line.starts_with("CPU part"))
      model += (model.empty() ? "ARM " : " ") + line.substr(colon + 2);
  }
  return model.empty() ? "unknown CPU" : model;
}

DeviceInfo describeHost() {
  DeviceInfo info;
  info.model = modelName();
  std::vector<std::string_view> targets = hostTargets();
  info.target = targets.empty() ? "" : targets.back();
  info.units = availableCores();
  info.memoryBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  info.cacheBytes = std::max(
      {sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE), 0L});
  // Some systems do not say.
  info.fastMemoryBytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 256L << 10);
  info.vectorLanes = info.target == "x86-64-v4"   ? 16
                     : info.target == "x86-64-v3" ? 8
                                                  : 4;
  info.residentThreads = 1;
  info.launchSeconds = 3e-7;
  return info;
}

} // namespace dspk::cpu
