// Writing files whole.

#ifndef DSPK_CODEGEN_FILES_H
#define DSPK_CODEGEN_FILES_H

#include "llvm/Support/Error.h"

namespace dspk::compiler {

/// Replaces the file at `path` by `contents`, or fails and leaves it as it was.
/// "-" is the standard output.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_FILES_H
