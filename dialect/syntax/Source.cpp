#include "dialect/syntax/Source.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace dspk::compiler {

/// A file and all its imports. Parsed, they take some thirty times as much.
static constexpr size_t kMaxSourceBytes = 4 << 20;
/// Brackets of any kind. MLIR's parser recurses into each.
static constexpr size_t kMaxBracketDepth = 256;
/// A chain of imports, which the reader recurses into.
static constexpr unsigned kMaxImportDepth = 64;

namespace {
struct Reader {
  MLIRContext &context;
  SmallVectorImpl<std::string> &files;
  llvm::StringSet<> seen;
  size_t bytes = 0;

  /// Appends the file's definitions to `into`, unless they are there already.
  /// `depth` imports have led to it.
  LogicalResult read(StringRef path, Location requester, unsigned depth,
                     Block &into);
  LogicalResult readImport(ImportOp import, StringRef importer, unsigned depth,
                           Block &into);
};
} // namespace

llvm::Expected<std::string> readAtMost(StringRef path, size_t limit) {
  namespace fs = llvm::sys::fs;
  llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(path);
  if (!file)
    return file.takeError();
  llvm::scope_exit close([&] { fs::closeFile(*file); });
  std::string text;
  std::array<char, fs::DefaultReadChunkSize> chunk{};
  while (text.size() <= limit) {
    llvm::Expected<size_t> count = fs::readNativeFile(*file, chunk);
    if (!count)
      return count.takeError();
    if (*count == 0)
      break;
    text.append(chunk.data(), *count);
  }
  return text;
}

// A `<` may be a comparison, so it also closes with the bracket around it.
std::optional<size_t> findDeepBracket(StringRef text) {
  std::string open;
  for (size_t i = 0; i < text.size(); ++i) {
    char next = text[i];
    if (text.substr(i).starts_with("//")) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
    } else if (next == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    } else if (text.substr(i).starts_with("->")) {
      ++i;
    } else if (StringRef("([{<").contains(next)) {
      open.push_back(next);
      if (open.size() > kMaxBracketDepth)
        return i;
    } else if (next == '>' && open.ends_with('<')) {
      open.pop_back();
    } else if (StringRef(")]}").contains(next)) {
      open.resize(StringRef(open).rtrim('<').size());
      open.resize(open.size() - !open.empty());
    }
  }
  return std::nullopt;
}

/// What to say of an error that MLIR's parser reports between these texts.
static std::optional<StringRef> findHint(StringRef before, StringRef rest) {
  if (rest.ltrim().starts_with("real"))
    return "outside dspk's own ops, write '!dspk.real'";
  if (rest.starts_with("!=") ||
      (before.ends_with("!") && rest.starts_with("=")))
    return "a condition has no '!='; compare with <, <=, ==, >= or >";
  return std::nullopt;
}

static LogicalResult parse(StringRef source, StringRef path, Block &block,
                           MLIRContext &context) {
  // It adds to a diagnostic, and fails, so that the next handler prints it.
  ScopedDiagnosticHandler hints(&context, [&](Diagnostic &diagnostic) {
    if (auto place = dyn_cast<FileLineColLoc>(diagnostic.getLocation())) {
      StringRef rest = source;
      for (unsigned line = 1; line < place.getLine(); ++line)
        rest = rest.split('\n').second;
      size_t column = place.getColumn() - 1;
      if (auto hint = findHint(rest.substr(0, column), rest.substr(column)))
        diagnostic << "; " << *hint;
    }
    return failure();
  });
  // Calls can be verified only once the imports are in.
  return parseSourceString(
      source, &block, ParserConfig(&context, /*verifyAfterParse=*/false), path);
}

LogicalResult Reader::readImport(ImportOp import, StringRef importer,
                                 unsigned depth, Block &into) {
  if (depth > kMaxImportDepth)
    return import.emitError("imports nest deeper than ")
           << kMaxImportDepth << " files";
  SmallString<128> target = import.getPath();
  if (llvm::sys::path::is_relative(target)) {
    target = llvm::sys::path::parent_path(importer);
    llvm::sys::path::append(target, import.getPath());
  }
  return read(target, import.getLoc(), depth, into);
}

LogicalResult Reader::read(StringRef path, Location requester, unsigned depth,
                           Block &into) {
  SmallString<128> canonical;
  if (llvm::sys::fs::real_path(path, canonical))
    canonical = path;
  if (!seen.insert(canonical).second)
    return success();
  llvm::Expected<std::string> text = readAtMost(path, kMaxSourceBytes - bytes);
  if (!text)
    return emitError(requester)
           << "cannot read '" << path << "': " << toString(text.takeError());
  if ((bytes += text->size()) > kMaxSourceBytes)
    return emitError(requester) << "'" << path << "' takes the source past "
                                << (kMaxSourceBytes >> 20)
                                << " MiB, the limit for a file and its imports";
  files.emplace_back(canonical);

  StringRef source = *text;
  source.consume_front("\xEF\xBB\xBF"); // A byte order mark.
  if (std::optional<size_t> offset = findDeepBracket(source)) {
    StringRef before = source.take_front(*offset);
    return emitError(FileLineColLoc::get(&context, path, before.count('\n') + 1,
                                         *offset - before.rfind('\n')))
           << "brackets nest deeper than " << kMaxBracketDepth << " levels";
  }
  Block block;
  if (failed(parse(source, path, block, context)))
    return failure();
  Block *top = &block;
  if (auto module = dyn_cast_or_null<ModuleOp>(
          llvm::hasSingleElement(block) ? &block.front() : nullptr))
    top = module.getBody();

  for (Operation &op : llvm::make_early_inc_range(*top)) {
    if (auto import = dyn_cast<ImportOp>(op); import && import.getPathAttr()) {
      if (failed(readImport(import, path, depth + 1, into)))
        return failure();
    } else if (!isa<KernelOp, FuncOp, TunableOp, ExampleOp>(op)) {
      return op.emitError("a file holds only dspk.kernel, dspk.func, "
                          "dspk.tunable, dspk.example and dspk.import");
    } else if (depth == 0 || !isa<KernelOp, ExampleOp>(op)) {
      op.moveBefore(&into, into.end());
    }
  }
  return success();
}

OwningOpRef<ModuleOp> readSource(StringRef path, MLIRContext &context,
                                 SmallVectorImpl<std::string> &files) {
  context.loadDialect<DspkDialect>();
  Location unknown = UnknownLoc::get(&context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(unknown);
  Reader reader{context, files, {}};
  if (failed(reader.read(path, unknown, /*depth=*/0, *module->getBody())) ||
      failed(verify(*module)))
    return nullptr;
  return module;
}

/// Only a file that readSource did not read still has imports, as in an editor.
/// The first of them checks the calls against them all.
LogicalResult ImportOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto file = cast<ModuleOp>((*this)->getParentOp());
  auto place = getLoc()->findInstanceOf<FileLineColLoc>();
  if (*file.getOps<ImportOp>().begin() != *this || !place)
    return success();
  OwningOpRef<ModuleOp> imported = ModuleOp::create(getLoc());
  SmallVector<std::string> files;
  Reader reader{*getContext(), files, {}};
  for (ImportOp import : file.getOps<ImportOp>()) {
    if (failed(reader.readImport(import, place.getFilename(), /*depth=*/1,
                                 *imported->getBody())))
      return failure();
  }
  if (failed(mlir::verify(*imported)))
    return emitOpError("brings in a file with errors");
  WalkResult result = file.walk([&](CallOp call) -> WalkResult {
    if (symbols.lookupSymbolIn<FuncOp>(file, call.getCalleeAttr()))
      return WalkResult::advance();
    return call.verifyCallee(imported->lookupSymbol<FuncOp>(call.getCallee()));
  });
  return failure(result.wasInterrupted());
}

} // namespace dspk::compiler
