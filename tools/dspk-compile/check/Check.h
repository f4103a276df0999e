// `dspk-compile --check`: runs kernels in the interpreter, and their variants
// against that.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_CHECK_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_CHECK_H

#include "codegen/Selection.h"
#include "tools/dspk-compile/check/Launcher.h"

namespace dspk::compiler {

struct CheckOptions {
  /// Its targets include those of the devices.
  Selection selection;
  /// Without any, only the interpreter runs.
  std::vector<CheckedDevice> devices;
  uint64_t seed = 0;
};

/// Reports the first fault as an error, or else prints a line on what ran.
LogicalResult check(ArrayRef<KernelOp> instances, const CheckOptions &options,
                    llvm::raw_ostream &out);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_CHECK_H
