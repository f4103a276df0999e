// `dspk-compile --check`: runs kernels in the interpreter, and their variants
// against that.

#ifndef DSPK_CHECK_CHECK_H
#define DSPK_CHECK_CHECK_H

#include "check/Launcher.h"
#include "codegen/Selection.h"

namespace dspk::compiler {

struct CheckOptions {
  /// Its targets include those of the devices.
  Selection selection;
  /// Without any, only the interpreter runs.
  std::vector<CheckedDevice> devices;
  uint64_t seed = 0;
};

/// Reports the first fault as an error, or else prints a line on what ran.
LogicalResult check(KernelOp kernel, const CheckOptions &options,
                    llvm::raw_ostream &out);

} // namespace dspk::compiler

#endif // DSPK_CHECK_CHECK_H
