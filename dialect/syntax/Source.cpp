#include "dialect/syntax/Source.h"

#include "dialect/syntax/Parser.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

namespace dspk::compiler {

/// Declarations with an error, after which the rest are not parsed.
static constexpr size_t kMaxErrors = 20;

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

// A `<` need not be a bracket, so it also closes with the bracket around it.
bool nestsTooDeeply(StringRef text) {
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
      if (open.size() > kMaxNesting)
        return true;
    } else if (next == '>' && open.ends_with('<')) {
      open.pop_back();
    } else if (StringRef(")]}").contains(next)) {
      open.resize(StringRef(open).rtrim('<').size());
      open.resize(open.size() - !open.empty());
    }
  }
  return false;
}

/// Kernels of one name must be instances of one declaration, or its printed
/// form.
static LogicalResult verifyInstances(const KernelInstances &instances) {
  KernelOp first = instances.front();
  auto getOptions = [](KernelOp kernel) {
    return llvm::map_to_vector(
        kernel.getChoices().getAsRange<ChoiceAttr>(),
        [](ChoiceAttr choice) { return choice.getTypes(); });
  };
  DenseSet<ArrayAttr> chosen;
  for (KernelOp kernel : instances)
    if (!chosen.insert(kernel.getChoices()).second ||
        kernel.getParameters() != first.getParameters() ||
        kernel.getCases() != first.getCases() ||
        getOptions(kernel) != getOptions(first))
      return kernel.emitError("redefinition of symbol named '")
             << kernel.getSymName() << "'";
  return success();
}

OwningOpRef<ModuleOp> readSource(StringRef path, MLIRContext &context,
                                 const SourceOptions &options) {
  context.loadDialect<DspkDialect>();
  // An error in a function would otherwise come again with each call.
  SetVector<Location> reported;
  auto attempt = [&](function_ref<void()> work) {
    try {
      work();
    } catch (const SyntaxError &error) {
      auto place = error.location->findInstanceOf<FileLineColLoc>();
      if (reported.insert(place ? place : error.location) &&
          !error.message.empty())
        emitError(error.location, error.message);
    }
  };

  Declarations declarations(context);
  attempt([&] { declarations.read(path, options.text); });
  if (!reported.empty())
    return nullptr;
  if (options.files)
    llvm::append_range(*options.files, declarations.paths);

  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  Parser parser(declarations, *module, options.references);
  for (const Declaration &declaration : declarations.all)
    if (reported.size() < kMaxErrors && !declarations.isExhausted())
      attempt([&] { parser.parseDeclaration(declaration); });
  if (!reported.empty() || failed(verify(*module)) ||
      !llvm::all_of(getKernels(*module), [](const auto &entry) {
        return succeeded(verifyInstances(entry.second));
      }))
    return nullptr;
  return module;
}

} // namespace dspk::compiler
