// dspk devices

#include "lib/commands/Commands.h"

#include "dspk/Device.h"

#include <fmt/core.h>

void dspk::cli::listDevices() {
  constexpr double kGibibyte = 1 << 30;
  for (const DeviceInfo &device : Device::list()) {
    if (!device.available()) {
      fmt::print("{:<9} unavailable: {}\n", device.name,
                 device.unavailableReason);
      continue;
    }
    fmt::print("{:<9} {}{}\n", device.name, device.model,
               device.software ? " (software)" : "");
    fmt::print("{:<9} target {}, {} units, {:.1f} GiB{}{}\n", "", device.target,
               device.units, device.memoryBytes / kGibibyte,
               device.driverVersion.empty() ? "" : ", driver ",
               device.driverVersion);
  }
  fmt::print("\nThe default is {}.\n", Device::preferred().name());
}
