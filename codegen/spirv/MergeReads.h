// Does for SPIR-V what LLVM's load vectorizer does for the other GPUs.

#ifndef DSPK_CODEGEN_SPIRV_MERGEREADS_H
#define DSPK_CODEGEN_SPIRV_MERGEREADS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// The widest access of a GPU thread, in bytes, and the longest vector.
inline constexpr int64_t kMaxAccessBytes = 16, kMaxAccessScalars = 4;

/// An offset as a value, which is null for 0, plus a constant.
std::pair<Value, int64_t> splitOffset(Value offset);

/// Replaces reads of adjacent scalars by one, where that is aligned.
void mergeReads(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_SPIRV_MERGEREADS_H
