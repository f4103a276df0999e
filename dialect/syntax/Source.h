// Reads kernel files.

#ifndef DSPK_DIALECT_SYNTAX_SOURCE_H
#define DSPK_DIALECT_SYNTAX_SOURCE_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// A name in the source, for an editor.
struct Reference {
  FileLineColLoc place, definition;
  size_t length;
  /// What it stands for, such as "an array of real".
  std::string description;
};

struct SourceOptions {
  /// Stands for the file's content, as an editor's unsaved text does.
  std::optional<StringRef> text;
  /// If given, these get every file that is read, and every name.
  SmallVectorImpl<std::string> *files = nullptr;
  std::vector<Reference> *references = nullptr;
};

/// Parses and verifies the file at `path`, with the functions and tunables of
/// its imports in place of them. On failure the context's diagnostic handler
/// has been told why, and the result is null.
OwningOpRef<ModuleOp> readSource(StringRef path, MLIRContext &context,
                                 const SourceOptions &options = {});

/// A file's bytes, but few more than `limit`, so that an endless one ends too.
llvm::Expected<std::string> readAtMost(StringRef path, size_t limit);

/// Whether brackets nest too deeply for a recursive parser.
bool nestsTooDeeply(StringRef text);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_SOURCE_H
