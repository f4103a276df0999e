#include "dialect/syntax/Declarations.h"

#include "dialect/syntax/Source.h"
#include "dialect/syntax/UpstreamParser.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace dspk::compiler {

/// A file and all its imports. Parsed, they take some thirty times as much.
static constexpr size_t kMaxSourceBytes = 4 << 20;
/// The text that parsing may pass over, counting each call and each look ahead.
/// More would let a small file take more than a few seconds.
static constexpr int64_t kMaxReadBytes = 1 << 27;
/// A chain of imports, which the reader recurses into.
static constexpr unsigned kMaxImportDepth = 64;

using Kind = Declaration::Kind;

StringAttr parseString(Cursor &cursor, MLIRContext *context) {
  if (!cursor.peek().starts_with("\""))
    cursor.failExpecting("a string in quotes");
  return cast<StringAttr>(parseUpstreamAttribute(cursor, context));
}

StringAttr parseSymbol(Cursor &cursor, MLIRContext *context) {
  if (!cursor.peek().starts_with("@\""))
    return StringAttr::get(context, cursor.expectName('@').drop_front());
  cursor.acceptPrefix("@");
  return parseString(cursor, context);
}

static std::optional<Kind> getKind(StringRef keyword) {
  return StringSwitch<std::optional<Kind>>(keyword)
      .Case("dspk.kernel", Kind::Kernel)
      .Case("dspk.func", Kind::Function)
      .Case("dspk.tunable", Kind::Tunable)
      .Case("dspk.example", Kind::Example)
      .Default(std::nullopt);
}

static bool startsDeclaration(StringRef token) {
  return getKind(token) || token == "dspk.import";
}

/// The printed form has its declarations in a `module`.
static Cursor enterModule(Cursor cursor) {
  if (!cursor.accept("module") && !cursor.accept("builtin.module"))
    return cursor;
  if (isName(cursor.peek(), '@'))
    cursor.take();
  Cursor after = cursor;
  cursor.expect("{");
  after.skip();
  if (!after.atEnd())
    after.failExpecting("nothing after the module");
  Cursor last = cursor;
  for (Cursor next = cursor; !next.atEnd(); next.take())
    last = next;
  return cursor.upTo(last);
}

Declarations::Declarations(MLIRContext &context)
    : context(context), budget(kMaxReadBytes) {}

void Declarations::read(StringRef path, std::optional<StringRef> text) {
  readFile(path, text, UnknownLoc::get(&context), /*depth=*/0);
}

const Declaration *Declarations::find(Kind kind, StringRef name) const {
  auto found = named.find({kind, name});
  return found == named.end() ? nullptr : found->second;
}

void Declarations::add(Declaration declaration) {
  const Declaration &added = all.emplace_back(declaration);
  const Declaration *&known = named[{added.kind, added.name}];
  // The kernels of an import are not compiled, so their names are free. The
  // verifier checks those that remain.
  if (known && (added.kind == Kind::Function || added.kind == Kind::Tunable))
    added.start.fail("redefinition of symbol named '" + added.name + "'");
  if (!known || (known->isImported && !added.isImported))
    known = &added;
}

void Declarations::readImport(const Cursor &start, Cursor text,
                              StringRef importer, unsigned depth) {
  if (depth > kMaxImportDepth)
    start.fail("imports nest deeper than " + Twine(kMaxImportDepth) + " files");
  StringRef given = parseString(text, &context);
  if (!text.atEnd())
    text.failExpecting("a declaration");
  SmallString<128> target = given;
  if (llvm::sys::path::is_relative(target)) {
    target = llvm::sys::path::parent_path(importer);
    llvm::sys::path::append(target, given);
  }
  readFile(target, std::nullopt, start.locate(), depth);
}

void Declarations::readFile(StringRef path, std::optional<StringRef> given,
                            Location requester, unsigned depth) {
  SmallString<128> canonical;
  if (llvm::sys::fs::real_path(path, canonical))
    canonical = path;
  if (llvm::is_contained(paths, canonical))
    return;
  llvm::Expected<std::string> text =
      given ? given->str() : readAtMost(path, kMaxSourceBytes - bytes);
  if (!text)
    throw SyntaxError{requester, llvm::formatv("cannot read '{0}': {1}", path,
                                               toString(text.takeError()))};
  if ((bytes += text->size()) > kMaxSourceBytes)
    throw SyntaxError{requester,
                      llvm::formatv("'{0}' takes the source past {1} MiB, the "
                                    "limit for a file and its imports",
                                    path, kMaxSourceBytes >> 20)};
  paths.emplace_back(canonical);

  const SourceFile &file = files.emplace_back(StringAttr::get(&context, path),
                                              std::move(*text), budget);
  StringRef source = file.getText();
  source.consume_front("\xEF\xBB\xBF"); // A byte order mark.
  for (Cursor next = enterModule(Cursor(file, source)); !next.atEnd();) {
    Cursor start = next;
    if (!startsDeclaration(next.take()))
      start.fail("a file holds only dspk.kernel, dspk.func, dspk.tunable, "
                 "dspk.example and dspk.import");
    Cursor rest = next;
    // Brackets are not matched, so that an error stays in its declaration.
    while (!next.atEnd() && !startsDeclaration(next.peek()))
      next.take();
    rest = rest.upTo(next);
    if (std::optional<Kind> kind = getKind(start.peek())) {
      Cursor definition = rest;
      StringRef name = parseSymbol(rest, &context);
      add({*kind, name, start, definition, rest, /*isImported=*/depth > 0});
    } else {
      readImport(start, rest, path, depth + 1);
    }
  }
}

} // namespace dspk::compiler
