#include "codegen/Compile.h"

#include "codegen/CodeCache.h"
#include "codegen/llvm/Backend.h"
#include "codegen/llvm/EmitLlvm.h"
#include "codegen/spirv/EmitSpirv.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/ThreadPool.h"

namespace dspk::compiler {

namespace {
/// What compiling one variant leaves for the main thread.
struct Outcome {
  std::vector<Diagnostic> diagnostics;
  bool scheduled = false, compiled = false;
  /// Set if the code is new, and belongs in the cache once it is loadable.
  std::string cacheKey;
};
} // namespace

static LogicalResult takeCode(Variant &variant,
                              llvm::Expected<std::string> code) {
  if (llvm::Error error = std::move(code).moveInto(variant.code))
    return variant.source.emitError(toString(std::move(error)));
  return success();
}

static LogicalResult compileWithLlvm(Variant &variant, const Abi &abi,
                                     const CompileOptions &options,
                                     const CodeCache &cache, Outcome &outcome) {
  CodeKind kind = options.kind;
  Target target = *variant.target;
  if (abi.groupsProducts) {
    target.cpu += "a";
    target.features = "+ptx80";
    variant.features = static_cast<uint32_t>(schema::Feature::GroupedProducts);
  }
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      emitLlvm(*variant.lowered, abi, target, options.lineInfo, context);
  if (!module)
    return failure();
  if (kind == CodeKind::Loadable) {
    std::string text;
    llvm::raw_string_ostream(text) << *module;
    std::string key = CodeCache::getKey({LLVM_VERSION_STRING, kBackendRevision,
                                         target.cpu, target.features, text});
    if (std::optional<std::string> code = cache.find(key)) {
      variant.code = std::move(*code);
      return success();
    }
    outcome.cacheKey = key;
  }
  bool isText =
      kind == CodeKind::Assembly || target.family == Target::Family::Nvidia;
  return takeCode(variant,
                  runBackend(*module, target,
                             kind == CodeKind::Llvm ? BackendOutput::OptimizedIr
                             : isText               ? BackendOutput::Assembly
                                                    : BackendOutput::Object));
}

static LogicalResult compile(Variant &variant, const CompileOptions &options,
                             const CodeCache &cache, Outcome &outcome) {
  variant.lowered = variant.source.clone();
  if (failed(lower(*variant.lowered, variant.recipe)))
    return failure();
  outcome.scheduled = true;
  if (options.kind == CodeKind::Mlir) {
    llvm::raw_string_ostream(variant.code) << *variant.lowered << "\n";
    return success();
  }
  Abi abi(*variant.lowered, variant.target->machine.isGpu,
          variant.recipe.getIndexBits());
  abi.residentBlocks = variant.recipe.schedule.resident;
  if (variant.target->family == Target::Family::Vulkan)
    return emitSpirv(*variant.lowered, abi, variant.code, variant.features);
  return compileWithLlvm(variant, abi, options, cache, outcome);
}

/// Passes on what compiling `variant` said. Fails if that must stop the build.
static LogicalResult report(Variant &variant, Outcome &outcome,
                            bool showRemarks) {
  bool optional =
      variant.origin != Variant::Origin::Required && !outcome.scheduled;
  for (Diagnostic &diagnostic : outcome.diagnostics) {
    bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
    // Unrolling makes the same remark of every copy.
    std::pair remark(diagnostic.getLocation(), diagnostic.str());
    if (llvm::is_contained(variant.remarks, remark))
      continue;
    if (!isError)
      variant.remarks.push_back(remark);
    bool isStale = isError && variant.origin == Variant::Origin::Tuned;
    if (!showRemarks && !isStale && (!isError || optional))
      continue;
    DiagnosticSeverity severity = !isError || !optional
                                      ? diagnostic.getSeverity()
                                  : isStale ? DiagnosticSeverity::Warning
                                            : DiagnosticSeverity::Remark;
    variant.source.getContext()->getDiagEngine().emit(diagnostic.getLocation(),
                                                      severity)
        << diagnostic.str() << " [" << variant.target->name << " "
        << variant.getTypeNames() << " " << variant.getLayoutName() << ": "
        << variant.recipe.schedule.str() << "]";
  }
  return success(outcome.compiled || optional);
}

void prepareContext(MLIRContext &context) {
  context.printOpOnDiagnostic(false);
  context.loadDialect<DspkDialect>();
  prepareForLlvm(context);
  prepareForSpirv(context);
}

LogicalResult compileVariants(std::vector<Variant> &variants,
                              const CompileOptions &options) {
  if (variants.empty())
    return success();
  MLIRContext *context = variants.front().source.getContext();
  CodeCache cache;
  std::vector<Outcome> outcomes(variants.size());
  {
    static thread_local Outcome *current = nullptr;
    ScopedDiagnosticHandler collect(context, [](Diagnostic &diagnostic) {
      if (current)
        current->diagnostics.push_back(std::move(diagnostic));
      return success(current != nullptr);
    });
    llvm::ThreadPoolTaskGroup tasks(context->getThreadPool());
    for (size_t i = 0; i < variants.size(); ++i)
      tasks.async([&, i] {
        llvm::SaveAndRestore scope(current, &outcomes[i]);
        outcomes[i].compiled =
            succeeded(compile(variants[i], options, cache, outcomes[i]));
      });
    tasks.wait();
  }

  std::vector<Variant> kept;
  for (auto [variant, outcome] : llvm::zip(variants, outcomes)) {
    if (failed(report(variant, outcome, options.showRemarks)))
      return failure();
    if (!outcome.cacheKey.empty()) {
      if (variant.target->family != Target::Family::Nvidia &&
          failed(takeCode(variant, linkSharedObject(variant.code))))
        return failure();
      cache.store(outcome.cacheKey, variant.code);
    }
    if (outcome.compiled)
      kept.push_back(std::move(variant));
  }
  variants = std::move(kept);
  cache.prune();
  return success();
}

} // namespace dspk::compiler
