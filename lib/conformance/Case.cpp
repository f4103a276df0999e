#include "lib/conformance/Case.h"

#include "runtime/support/Diagnostics.h"

namespace dspk::conformance {

std::vector<Kernel> withCases(std::vector<Kernel> kernels) {
  std::erase_if(kernels, [](const Kernel &kernel) {
    return !generateSignalCases(kernel.name(),
                                kernel.signature().instances.front(),
                                Coverage::Tiny, [](const Case &) {});
  });
  return kernels;
}

void generateCases(std::string_view kernel, const InstanceInfo &instance,
                   Coverage coverage, const CaseSink &sink) {
  if (!generateSignalCases(kernel, instance, coverage, sink))
    detail::fail(ErrorCode::Unsupported,
                 "kernel '{}' has no cases; add them to lib/conformance",
                 kernel);
}

} // namespace dspk::conformance
