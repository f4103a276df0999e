// The declarations of a kernel file and of its imports, found but not parsed.

#ifndef DSPK_DIALECT_SYNTAX_DECLARATIONS_H
#define DSPK_DIALECT_SYNTAX_DECLARATIONS_H

#include "dialect/syntax/Cursor.h"

#include <deque>

namespace dspk::compiler {

struct Declaration {
  enum class Kind : uint8_t { Kernel, Function, Tunable, Example };

  Kind kind;
  /// Without the `@`.
  StringRef name;
  /// At its keyword and at its name; and what follows the name, to its end.
  Cursor start, definition, text;
  bool isImported = false;
};

/// A function is parsed wherever it is called, and may be declared after that.
/// So files are first only cut into declarations. Errors are thrown.
class Declarations {
public:
  explicit Declarations(MLIRContext &context);
  Declarations(const Declarations &) = delete;

  /// Reads the file at `path`, or takes `text` for it, and then its imports.
  void read(StringRef path, std::optional<StringRef> text);

  /// Null if there is none.
  const Declaration *find(Declaration::Kind kind, StringRef name) const;

  /// Whether parsing has done all the work that one source may take.
  bool isExhausted() const { return budget < 0; }

  /// Imported ones stand where their import does.
  std::deque<Declaration> all;
  /// The real path of every file that was read.
  std::vector<std::string> paths;

private:
  void readFile(StringRef path, std::optional<StringRef> text,
                Location requester, unsigned depth);
  void readImport(const Cursor &start, Cursor text, StringRef importer,
                  unsigned depth);
  void add(Declaration declaration);

  MLIRContext &context;
  std::deque<SourceFile> files;
  std::map<std::pair<Declaration::Kind, StringRef>, const Declaration *> named;
  size_t bytes = 0;
  int64_t budget;
};

/// A string in quotes, without them and its escapes.
StringAttr parseString(Cursor &cursor, MLIRContext *context);
/// `@name` or `@"any name"`, without the `@`.
StringAttr parseSymbol(Cursor &cursor, MLIRContext *context);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_DECLARATIONS_H
