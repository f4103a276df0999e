// Calls of the library's kernels, with the results that they must give.

#ifndef DSPK_LIB_CONFORMANCE_CASE_H
#define DSPK_LIB_CONFORMANCE_CASE_H

#include "dspk/Kernel.h"
#include "lib/conformance/Tensor.h"

#include <functional>

namespace dspk::conformance {

struct Case {
  /// An array's `timeAxis` is the one that a channel-major placement makes
  /// fastest. One without it, such as a filter's taps, stays row-major.
  struct Input {
    std::string name;
    Tensor data;
    std::optional<size_t> timeAxis;
  };
  struct Output {
    std::string name;
    Expected expected;
    std::optional<size_t> timeAxis;
  };

  std::string name;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Argument> numbers;
};

enum class Coverage {
  /// A few small sizes, one that fills whole tiles, and the hard values.
  Core,
  /// Also sizes around every likely tile, along each axis in turn.
  Full,
  /// One case of 52 million elements, which needs more than 65 535 groups.
  Huge,
  /// One case of a few elements along each axis.
  Tiny,
};

/// Receives cases one at a time, since together they would be large.
using CaseSink = std::function<void(const Case &)>;

/// Each subject has one of these. It returns false for another's kernel.
bool generateSignalCases(std::string_view kernel, const InstanceInfo &instance,
                         Coverage coverage, const CaseSink &sink);

/// The kernels that have cases. The Python tests check the library's others,
/// through its calls.
std::vector<Kernel> withCases(std::vector<Kernel> kernels);

/// Throws if the kernel has no cases.
void generateCases(std::string_view kernel, const InstanceInfo &instance,
                   Coverage coverage, const CaseSink &sink);

} // namespace dspk::conformance

#endif // DSPK_LIB_CONFORMANCE_CASE_H
