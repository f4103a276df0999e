// The ops of MatrixOps.td on NVIDIA's tensor cores, from sm_80 on.

#ifndef DSPK_CODEGEN_LLVM_NVIDIAMATRICES_H
#define DSPK_CODEGEN_LLVM_NVIDIAMATRICES_H

#include "codegen/Target.h"
#include "passes/Rewriting.h"

namespace dspk::compiler::nvidia {

/// The swizzled panels of a `grouped` product start on this many bytes.
inline constexpr unsigned kPanelAlignment = 1024;

/// Gives the address of an element of an array.
using Locator = function_ref<Value(Value array, Value offset)>;

/// `thread` is the thread's number in its block.
Value lower(OpBuilder &builder, MultiplyOp op, Value thread, Locator locate,
            const Target &target);
/// The `await` of a `grouped` product.
Value awaitGroup(OpBuilder &builder, Value product);
void lower(OpBuilder &builder, CopyOp op, Locator locate);
void lower(OpBuilder &builder, PublishOp op, bool isGrouped);
Value lower(OpBuilder &builder, ToHalvesOp op);
Values lower(OpBuilder &builder, FromHalvesOp op);

} // namespace dspk::compiler::nvidia

#endif // DSPK_CODEGEN_LLVM_NVIDIAMATRICES_H
