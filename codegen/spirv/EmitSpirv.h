// The portable form as a SPIR-V module, for Vulkan 1.2.

#ifndef DSPK_CODEGEN_SPIRV_EMITSPIRV_H
#define DSPK_CODEGEN_SPIRV_EMITSPIRV_H

#include "codegen/Abi.h"

namespace dspk::compiler {

/// Loads what `emitSpirv` needs. A context may not load it while threads share
/// it.
void prepareForSpirv(MLIRContext &context);

/// Sets `code` to a module whose one entry point is the ABI's, and `features`
/// to the schema's Feature bits that it needs. Merges reads in `kernel`.
LogicalResult emitSpirv(KernelOp kernel, const Abi &abi, std::string &code,
                        uint32_t &features);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_SPIRV_EMITSPIRV_H
