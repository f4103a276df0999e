// Runs variants through the runtime, on arrays with poison all around them.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_LAUNCHER_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_LAUNCHER_H

#include "codegen/Variant.h"
#include "tools/dspk-compile/check/Problem.h"

#include <variant>

namespace dspk::compiler {

struct CheckedDevice {
  /// "cuda:0"
  std::string name;
  /// Those whose variants it runs.
  std::vector<std::string> targets;
};

/// The devices of these names, or without any all that are present. Each takes
/// those of `targets` that it can run, or without any the one that suits it.
llvm::Expected<std::vector<CheckedDevice>>
findDevices(ArrayRef<std::string> names, ArrayRef<Target> targets);

/// A launch's outputs by their places, or why the device refused the variant.
using Attempt = std::variant<std::vector<Output>, std::string>;

/// Runs the variant of this number on a device. Each `placement` lays the
/// arrays out in another way. Throws a Fault if anything beside them changes.
using Launcher = std::function<Attempt(size_t variant, StringRef device,
                                       const Launch &, unsigned placement)>;

/// `variants` are compiled, of one kernel, and must outlive the result.
Launcher loadVariants(MutableArrayRef<Variant> variants);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_LAUNCHER_H
