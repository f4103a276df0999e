// `dspk-compile --explain`: what became of a variant.

#ifndef DSPK_CODEGEN_EXPLAIN_H
#define DSPK_CODEGEN_EXPLAIN_H

#include "codegen/Variant.h"

namespace dspk::compiler {

/// `variant` is compiled to assembly.
void explain(const Variant &variant, llvm::raw_ostream &out);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_EXPLAIN_H
