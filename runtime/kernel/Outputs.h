// For callers that learn a kernel's signature only when they run.

#ifndef DSPK_RUNTIME_KERNEL_OUTPUTS_H
#define DSPK_RUNTIME_KERNEL_OUTPUTS_H

#include "dspk/Kernel.h"

#include <map>

namespace dspk::detail {

using NamedArrays = std::map<std::string, Array, std::less<>>;

struct OutputOptions {
  /// Whether to make missing `inout` arrays too.
  bool inouts = false;
  /// Those of which the kernel writes every element, and which need no zeros.
  std::span<const std::string> filled;
};

/// Zeros for the `out` arrays that `given` lacks. They are laid out so that a
/// fast variant applies, if any layout does: column-major inputs, for instance,
/// want column-major outputs.
NamedArrays allocateOutputs(Stream &stream, const Kernel &kernel,
                            Arguments given, const OutputOptions &options = {});

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_OUTPUTS_H
