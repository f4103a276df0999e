// Reads kernel files.

#ifndef DSPK_DIALECT_SYNTAX_SOURCE_H
#define DSPK_DIALECT_SYNTAX_SOURCE_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Parses and verifies the file at `path`, with the functions and tunables of
/// its imports in place of them. Adds every file read to `files`. On failure
/// the context's diagnostic handler has been told why, and the result is null.
OwningOpRef<ModuleOp> readSource(StringRef path, MLIRContext &context,
                                 SmallVectorImpl<std::string> &files);

/// A file's bytes, but few more than `limit`, so that an endless one ends too.
llvm::Expected<std::string> readAtMost(StringRef path, size_t limit);

/// The offset of the first bracket that nests too deeply for a recursive
/// parser, if any.
std::optional<size_t> findDeepBracket(StringRef text);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_SOURCE_H
