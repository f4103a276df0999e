// Lowers variants and turns them into code.

#ifndef DSPK_CODEGEN_COMPILE_H
#define DSPK_CODEGEN_COMPILE_H

#include "codegen/Variant.h"

namespace dspk::compiler {

enum class CodeKind : uint8_t {
  /// The portable form, as text.
  Mlir,
  Llvm,
  Assembly,
  /// Not linked.
  Object,
  /// What the target's driver loads.
  Loadable
};

struct CompileOptions {
  CodeKind kind = CodeKind::Loadable;
  bool showRemarks = false;
  /// The code tells profilers its source lines.
  bool lineInfo = false;
};

/// Loads all that the compiler needs, which it may not do once threads run.
void prepareContext(MLIRContext &context);

/// Compiles `variants` on the context's threads, and drops those whose optional
/// schedules do not apply. Diagnostics come in the order of the variants.
LogicalResult compileVariants(std::vector<Variant> &variants,
                              const CompileOptions &options);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_COMPILE_H
