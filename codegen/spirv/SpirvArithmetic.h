// The `arith` and `math` ops of the portable form, as scalar SPIR-V.

#ifndef DSPK_CODEGEN_SPIRV_SPIRVARITHMETIC_H
#define DSPK_CODEGEN_SPIRV_SPIRVARITHMETIC_H

#include "codegen/spirv/SpirvBuilder.h"

namespace dspk::compiler {

/// One lane of the elementwise `op`, from that lane of each of its operands.
/// Null if `op` has no translation.
Value translateLane(SpirvBuilder &builder, Operation *op,
                    ArrayRef<Value> operands);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_SPIRV_SPIRVARITHMETIC_H
