// The portable form as LLVM IR, for CPUs and for NVIDIA's and AMD's GPUs.

#ifndef DSPK_CODEGEN_LLVM_EMITLLVM_H
#define DSPK_CODEGEN_LLVM_EMITLLVM_H

#include "codegen/Abi.h"
#include "codegen/Target.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace dspk::compiler {

/// Loads what `emitLlvm` needs. A context may not load it while threads share
/// it.
void prepareForLlvm(MLIRContext &context);

/// A module whose one public function is the ABI's entry; null after an error.
std::unique_ptr<llvm::Module> emitLlvm(KernelOp kernel, const Abi &abi,
                                       const Target &target, bool lineInfo,
                                       llvm::LLVMContext &context);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_LLVM_EMITLLVM_H
