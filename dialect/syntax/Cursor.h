// A position in a kernel file, and the tokens that follow it.

#ifndef DSPK_DIALECT_SYNTAX_CURSOR_H
#define DSPK_DIALECT_SYNTAX_CURSOR_H

#include "dialect/ir/Upstream.h"

namespace dspk::compiler {

/// Brackets, bodies and calls within each other, which the parser recurses
/// into.
inline constexpr unsigned kMaxNesting = 256;

/// What the parser throws. It ends one declaration.
struct SyntaxError {
  Location location;
  /// Empty if MLIR has reported the error already.
  std::string message;
};

class SourceFile {
public:
  /// Reading spends `budget`, a count of bytes that several files may share.
  SourceFile(StringAttr path, std::string text, int64_t &budget);

  StringRef getText() const { return text; }
  FileLineColLoc locate(const char *place) const;

private:
  friend class Cursor;
  StringAttr path;
  std::string text;
  std::vector<size_t> lineStarts = {0};
  int64_t &budget;
};

/// A copy is a bookmark: the parser looks ahead with one, and reads a function
/// again from one at each call.
class Cursor {
public:
  Cursor() = default;
  Cursor(const SourceFile &file, StringRef text);

  /// The next token, which is empty at the end.
  StringRef peek() const { return token; }
  StringRef peekSecond() const;
  bool atEnd() const { return token.empty(); }
  StringRef take();
  bool accept(StringRef expected);
  /// Also takes the start of a longer token, such as one `>` of `>>`.
  bool acceptPrefix(StringRef expected);
  void expect(StringRef expected);
  /// A name with its sigil, `%` or `@`.
  StringRef expectName(char sigil);
  StringRef expectWord(const Twine &what);
  int64_t expectInteger();

  /// Takes a token, and if that is a bracket, all up to its partner.
  void skip();
  /// The text from here up to `later`.
  Cursor upTo(const Cursor &later) const;
  StringRef getRest() const { return {token.begin(), size_t(end - place())}; }
  /// Whether a line has ended since the last token.
  bool startsLine() const { return gap.contains('\n'); }
  /// The spaces and comments since then.
  StringRef getGap() const { return gap; }

  /// Counts other work against the file's budget.
  void spend(int64_t bytes) const;

  const char *place() const { return token.begin(); }
  const SourceFile &getFile() const { return *file; }
  FileLineColLoc locate() const { return file->locate(place()); }
  [[noreturn]] void fail(const Twine &message) const;
  /// Says that `what` was expected, and what stands here instead.
  [[noreturn]] void failExpecting(const Twine &what) const;

private:
  void advance(const char *from);

  const SourceFile *file = nullptr;
  const char *end = nullptr;
  StringRef gap, token;
};

inline bool isWord(StringRef token) {
  return !token.empty() && (llvm::isAlpha(token[0]) || token[0] == '_');
}
inline bool isName(StringRef token, char sigil = '%') {
  return token.size() > 1 && token[0] == sigil;
}
inline bool isNumber(StringRef token) {
  return !token.empty() && llvm::isDigit(token[0]);
}
inline bool isOpening(StringRef token) {
  return token == "(" || token == "[" || token == "{";
}
inline bool isClosing(StringRef token) {
  return token == ")" || token == "]" || token == "}";
}

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_CURSOR_H
