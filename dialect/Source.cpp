#include "dialect/Source.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace dspk::compiler {

namespace {
struct Reader {
  MLIRContext &context;
  SmallVectorImpl<std::string> &files;
  llvm::StringSet<> seen;

  /// Appends the file's definitions to `into`, unless they are there already.
  LogicalResult read(StringRef path, Location requester, bool imported,
                     Block &into);
};
} // namespace

LogicalResult Reader::read(StringRef path, Location requester, bool imported,
                           Block &into) {
  SmallString<128> canonical;
  auto text = llvm::MemoryBuffer::getFile(path, /*IsText=*/true);
  if (!text)
    return emitError(requester)
           << "cannot read '" << path << "': " << text.getError().message();
  if (llvm::sys::fs::real_path(path, canonical))
    canonical = path;
  if (!seen.insert(canonical).second)
    return success();
  files.emplace_back(canonical);

  StringRef source = (*text)->getBuffer();
  source.consume_front("\xEF\xBB\xBF"); // A byte order mark.
  // Calls can be verified only once the imports are in.
  Block block;
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (failed(parseSourceString(source, &block, config, path)))
    return failure();
  Block *top = &block;
  if (auto module = dyn_cast_or_null<ModuleOp>(
          llvm::hasSingleElement(block) ? &block.front() : nullptr))
    top = module.getBody();

  for (Operation &op : llvm::make_early_inc_range(*top)) {
    if (auto import = dyn_cast<ImportOp>(op); import && import.getPathAttr()) {
      SmallString<128> target = import.getPath();
      if (llvm::sys::path::is_relative(target)) {
        target = llvm::sys::path::parent_path(path);
        llvm::sys::path::append(target, import.getPath());
      }
      if (failed(read(target, op.getLoc(), /*imported=*/true, into)))
        return failure();
    } else if (!isa<KernelOp, FuncOp, TunableOp>(op)) {
      return op.emitError("a file holds only dspk.kernel, dspk.func, "
                          "dspk.tunable and dspk.import");
    } else if (!imported || !isa<KernelOp>(op)) {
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
  if (failed(
          reader.read(path, unknown, /*imported=*/false, *module->getBody())) ||
      failed(verify(*module)))
    return nullptr;
  return module;
}

} // namespace dspk::compiler
