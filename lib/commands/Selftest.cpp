// dspk selftest

#include "lib/commands/Commands.h"

#include "dspk/Library.h"
#include "lib/conformance/Checker.h"
#include "runtime/support/Diagnostics.h"

#include <cstdio>

namespace dspk::cli {
namespace {

using namespace conformance;

struct Totals {
  size_t passed = 0;
  size_t failed = 0;
  size_t skipped = 0;
};

void testInstance(Device device, const Kernel &kernel,
                  const InstanceInfo &instance, Coverage coverage,
                  Totals &totals) {
  fmt::print("  {:<34}", fmt::format("{} {}", kernel.name(), instance.name));
  std::fflush(stdout);
  std::vector variants = variantsFor(device, kernel, instance);
  if (variants.empty()) {
    fmt::print("skipped: built without {0}; add it to DSPK_TARGETS\n",
               device.info().target);
    ++totals.skipped;
    return;
  }

  Report report = checkVariants(device, kernel, instance, variants, coverage);
  fmt::print("{} of {} variants passed, in {} launches\n", report.passed,
             variants.size(), report.launches);
  for (const std::string &line : report.failures)
    fmt::print("    FAILED {}\n", line);
  for (const std::string &line : report.unfit)
    fmt::print("    skipped {}\n", line);
  totals.passed += report.passed;
  totals.failed += report.failures.size();
  totals.skipped += report.unfit.size();
}

} // namespace

void runSelftest(const SelftestOptions &options) {
  std::vector<Device> devices;
  if (!options.device.empty())
    devices.push_back(Device::open(options.device));
  else
    for (const DeviceInfo &info : Device::list())
      if (info.available())
        devices.push_back(Device::open(info.name));

  Totals totals;
  for (Device device : devices) {
    fmt::print("{}: {}\n", device.name(), device.info().model);
    for (const Kernel &kernel : withCases(libraryKernels()))
      for (const InstanceInfo &instance : kernel.signature().instances)
        testInstance(device, kernel, instance,
                     options.full ? Coverage::Full : Coverage::Core, totals);
  }
  fmt::print("{} passed, {} failed, {} skipped\n", totals.passed, totals.failed,
             totals.skipped);
  if (totals.failed != 0)
    detail::fail(ErrorCode::DeviceFailure, "the self-test failed");
  if (totals.passed == 0)
    detail::fail(ErrorCode::Unsupported, "no kernel could be tested");
}

} // namespace dspk::cli
