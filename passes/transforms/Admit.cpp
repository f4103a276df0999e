#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Limits.h"

namespace dspk::compiler {

LogicalResult admit(KernelOp kernel, const Recipe &) {
  if (failed(checkLimits(kernel)))
    return failure();
  for (InputsOp inputs : collect<InputsOp>(kernel))
    inputs.erase();
  return success();
}

} // namespace dspk::compiler
