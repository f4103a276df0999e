// What this machine's processor offers to this process.

#ifndef DSPK_RUNTIME_DRIVERS_CPU_HOST_H
#define DSPK_RUNTIME_DRIVERS_CPU_HOST_H

#include "dspk/Device.h"

#include <filesystem>
#include <optional>

namespace dspk::cpu {

/// The targets that run here, oldest first, up to DSPK_CPU_TARGET.
std::vector<std::string_view> hostTargets();

/// The cores that the affinity mask and the cgroup quota allow.
unsigned availableCores();

/// The tightest CPU quota, rounded up to whole cores, among the cgroups that
/// `membership` lists in the form of /proc/self/cgroup, and their ancestors.
std::optional<unsigned> cgroupCores(std::string_view membership,
                                    const std::filesystem::path &mount);

DeviceInfo describeHost();

} // namespace dspk::cpu

#endif // DSPK_RUNTIME_DRIVERS_CPU_HOST_H
