// What makes a function the entry point that a target's driver calls.

#ifndef DSPK_CODEGEN_LLVM_LLVMENTRY_H
#define DSPK_CODEGEN_LLVM_LLVMENTRY_H

#include "codegen/Abi.h"
#include "codegen/Target.h"

namespace llvm {
class Module;
} // namespace llvm

namespace dspk::compiler {

/// Marks the ABI's function as a GPU kernel, or wraps it as a `CpuEntry`.
void makeEntry(llvm::Module &module, const Abi &abi, const Target &target);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_LLVM_LLVMENTRY_H
