// Source lines for profilers.

#ifndef DSPK_CODEGEN_LLVM_LINEINFO_H
#define DSPK_CODEGEN_LLVM_LINEINFO_H

#include "codegen/Target.h"
#include "dialect/ir/Upstream.h"

namespace dspk::compiler {

/// Gives the ops of `module`, which is in the LLVM dialect, the scopes that
/// make their locations DWARF lines, or `.loc` in PTX. An inlined op keeps the
/// line that it has in its function.
void addLineInfo(ModuleOp module, const Target &target);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_LLVM_LINEINFO_H
