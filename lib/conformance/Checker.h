// Runs every variant of a kernel on its cases, wherever the variant applies.

#ifndef DSPK_LIB_CONFORMANCE_CHECKER_H
#define DSPK_LIB_CONFORMANCE_CHECKER_H

#include "lib/conformance/Case.h"
#include "lib/conformance/Placement.h"

namespace dspk::conformance {

struct Report {
  /// Variants that computed something and were always right.
  size_t passed = 0;
  size_t launches = 0;
  /// A line for each variant's first fault, and for a variant that no case
  /// reached.
  std::vector<std::string> failures;
  /// A line for each variant that the device cannot run, with the reason.
  std::vector<std::string> unfit;
};

/// The variants of one instance that were compiled for the device.
std::vector<const VariantInfo *>
variantsFor(Device device, const Kernel &kernel, const InstanceInfo &instance);

/// Checks `variants`, all of `instance`, on each case in each placement.
Report
checkVariants(Device device, const Kernel &kernel, const InstanceInfo &instance,
              std::span<const VariantInfo *const> variants, Coverage coverage,
              const std::vector<Placement> &placements = allPlacements());

} // namespace dspk::conformance

#endif // DSPK_LIB_CONFORMANCE_CHECKER_H
