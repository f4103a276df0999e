#include "dialect/syntax/Cursor.h"

namespace dspk::compiler {

/// How much of a token an error quotes.
static constexpr size_t kLongestQuote = 40;

SourceFile::SourceFile(StringAttr path, std::string content, int64_t &budget)
    : path(path), text(std::move(content)), budget(budget) {
  for (auto [offset, character] : llvm::enumerate(text))
    if (character == '\n')
      lineStarts.push_back(offset + 1);
}

FileLineColLoc SourceFile::locate(const char *place) const {
  size_t offset = place - text.data();
  auto next = llvm::upper_bound(lineStarts, offset);
  return FileLineColLoc::get(path, next - lineStarts.begin(),
                             offset - next[-1] + 1);
}

static bool isWordPart(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.';
}

static StringRef dropString(StringRef text) {
  size_t i = 1;
  for (; i < text.size() && text[i] != '"' && text[i] != '\n'; ++i)
    i += text[i] == '\\';
  return text.substr(i + 1);
}

/// Letters count too, so that `12ab` is one bad number.
static StringRef dropNumber(StringRef text) {
  StringRef rest = text.drop_while(isWordPart);
  if (!text.starts_with("0x") && llvm::toLower(rest.begin()[-1]) == 'e' &&
      (rest.starts_with("+") || rest.starts_with("-")))
    return rest.drop_front().drop_while(isWordPart);
  return rest;
}

static StringRef dropToken(StringRef text) {
  char first = text.front();
  StringRef rest = text.drop_front();
  if (first == '"' || text.starts_with("@\""))
    return dropString(first == '"' ? text : rest);
  if (llvm::isDigit(first))
    return dropNumber(text);
  if (first == '%') {
    // As in MLIR, a name may hold '-', and `#1` picks one of several results.
    rest =
        isNumber(rest)
            ? rest.drop_while(llvm::isDigit)
            : rest.drop_while([](char c) { return isWordPart(c) || c == '-'; });
    if (rest.starts_with("=") && rest.begin()[-1] == '-')
      return text.drop_front(rest.begin() - 1 -
                             text.begin()); // As in `%a-= 1`.
    return rest.consume_front("#") ? rest.drop_while(llvm::isDigit) : rest;
  }
  if (isWord(text) || (StringRef("@!#").contains(first) && isWord(rest)))
    return rest.drop_while(isWordPart);
  for (StringRef pair : {"<=", ">=", "==", "!=", "->", "+=", "-=", "*=", "/=",
                         "&=", "|=", "^=", "**", "<<", ">>", "&&", "||"})
    if (text.starts_with(pair))
      return text.drop_front(2);
  // The bytes of one UTF-8 character stay together.
  return rest.drop_while([](char c) { return (c & 0xC0) == 0x80; });
}

Cursor::Cursor(const SourceFile &file, StringRef text)
    : file(&file), end(text.end()) {
  advance(text.begin());
}

void Cursor::advance(const char *from) {
  StringRef text(from, end - from);
  while ((text = text.ltrim()).starts_with("//"))
    text = text.drop_until([](char c) { return c == '\n' || c == '\r'; });
  gap = StringRef(from, text.begin() - from);
  token = text.drop_back(text.empty() ? 0 : dropToken(text).size());
  // An error at the end belongs after the last token, not after blank lines.
  if (token.empty())
    token = StringRef(end = from, 0);
  spend(text.begin() - from + std::ssize(token));
}

void Cursor::spend(int64_t bytes) const {
  if ((file->budget -= bytes) < 0)
    fail("this source is too long, once its calls and types are written out");
}

StringRef Cursor::peekSecond() const {
  Cursor ahead = *this;
  ahead.take();
  return ahead.peek();
}

StringRef Cursor::take() {
  StringRef taken = token;
  advance(token.end());
  return taken;
}

bool Cursor::accept(StringRef expected) {
  return token == expected && acceptPrefix(expected);
}

bool Cursor::acceptPrefix(StringRef expected) {
  if (!token.starts_with(expected))
    return false;
  advance(place() + expected.size());
  return true;
}

void Cursor::expect(StringRef expected) {
  if (!accept(expected))
    failExpecting("'" + expected + "'");
}

StringRef Cursor::expectName(char sigil) {
  if (!isName(token, sigil))
    failExpecting("a name that starts with " + Twine(sigil));
  return take();
}

StringRef Cursor::expectWord(const Twine &what) {
  if (!isWord(token))
    failExpecting(what);
  return take();
}

int64_t Cursor::expectInteger() {
  bool isNegative = accept("-");
  int64_t value = 0;
  if (token.getAsInteger(token.starts_with("0x") ? 0 : 10, value))
    failExpecting("an integer of at most 64 bits");
  take();
  return isNegative ? -value : value;
}

void Cursor::skip() {
  Cursor start = *this;
  int64_t depth = 0;
  do {
    if (atEnd() && depth > 0)
      start.fail("this '" + start.peek() + "' is never closed");
    StringRef next = take();
    depth += isOpening(next) - isClosing(next);
  } while (depth > 0);
}

Cursor Cursor::upTo(const Cursor &later) const {
  return Cursor(*file, StringRef(place(), later.place() - place()));
}

void Cursor::fail(const Twine &message) const {
  throw SyntaxError{locate(), message.str()};
}

void Cursor::failExpecting(const Twine &what) const {
  if (atEnd())
    fail("expected " + what + " here");
  std::string found;
  llvm::raw_string_ostream out(found);
  llvm::printEscapedString(token.take_front(kLongestQuote), out);
  fail("expected " + what + ", but found '" + found + "'");
}

} // namespace dspk::compiler
