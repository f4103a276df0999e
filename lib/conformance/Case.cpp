#include "lib/conformance/Case.h"

#include "runtime/support/Diagnostics.h"

namespace dspk::conformance {

void generateCases(std::string_view kernel, const InstanceInfo &instance,
                   Coverage coverage, const CaseSink &sink) {
  if (!generateSignalCases(kernel, instance, coverage, sink))
    detail::fail(ErrorCode::Unsupported,
                 "kernel '{}' has no cases; add them to lib/conformance",
                 kernel);
}

} // namespace dspk::conformance
