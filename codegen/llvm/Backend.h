// LLVM's optimiser, code generators and linker.

#ifndef DSPK_CODEGEN_LLVM_BACKEND_H
#define DSPK_CODEGEN_LLVM_BACKEND_H

#include "codegen/Target.h"

namespace llvm {
class Module;
} // namespace llvm

namespace dspk::compiler {

/// Names what the functions here do, for the cache of their results. Change it
/// with them.
inline constexpr llvm::StringLiteral kBackendRevision = "2";

enum class BackendOutput : uint8_t { OptimizedIr, Assembly, Object };

/// Optimises `module` and writes it out. NVIDIA's assembly is PTX.
llvm::Expected<std::string>
runBackend(llvm::Module &module, const Target &target, BackendOutput output);

/// A shared object with no undefined symbol. lld resets LLVM's global options,
/// so nothing else of LLVM may run meanwhile.
llvm::Expected<std::string> linkSharedObject(llvm::StringRef object);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_LLVM_BACKEND_H
