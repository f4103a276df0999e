// dspk-opt: reads a kernel file, runs some of dspk's passes, and prints it.

#include "codegen/Files.h"
#include "codegen/Target.h"
#include "dialect/syntax/Source.h"
#include "passes/Passes.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

using namespace dspk::compiler;
namespace cl = llvm::cl;

static constexpr StringLiteral kSplitMarker = "// -----";

namespace {
/// A pass's place in the pipeline, doubled; and one more to run all up to it.
enum class Step : uint8_t {};

struct Options {
  Options();

  cl::OptionCategory category{"dspk-opt options"};
  cl::cat ours{category};
  cl::opt<std::string> input{cl::Positional, cl::init("-"), cl::desc("FILE"),
                             ours};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("file"),
                              cl::desc("The output"), ours};
  cl::list<Step> steps{cl::desc("Passes, which run in the order given:"), ours};
  cl::opt<std::string> target{"target", cl::init("x86-64-v3"), ours,
                              cl::desc("The target to schedule for")};
  cl::opt<std::string> schedule{"schedule", cl::init("none"), ours,
                                cl::desc("The schedule to apply")};
  cl::opt<std::string> layout{
      "layout", ours,
      cl::desc("A fast case, or general; by default the first")};
  cl::opt<bool> isDouble{"f64", ours, cl::desc("Make real f64, not f32")};
  cl::opt<bool> splits{
      "split-input-file", ours,
      cl::desc("Take each part between lines of // ----- alone")};
  using Level = SourceMgrDiagnosticVerifierHandler::Level;
  cl::opt<Level> verifies{
      "verify-diagnostics",
      ours,
      cl::ValueOptional,
      cl::init(Level::None),
      cl::desc("Expect the errors that the file's comments announce"),
      cl::values(clEnumValN(Level::All, "", "And no others"),
                 clEnumValN(Level::OnlyExpected, "only-expected",
                            "And ignore others"))};

  llvm::Expected<Recipe> getRecipe(KernelOp kernel) const;
};
} // namespace

Options::Options() {
  static llvm::BumpPtrAllocator flags;
  for (auto [place, pass] : llvm::enumerate(getPipeline()))
    for (bool isPrefix : {false, true}) {
      std::string flag =
          (isPrefix ? "dspk-through-" : "dspk-") + pass.name.str();
      steps.getParser().addLiteralOption(
          StringRef(flag).copy(flags), static_cast<Step>(2 * place + isPrefix),
          isPrefix ? "Run the pipeline up to and including this pass"
                   : "Run this pass alone");
    }
}

llvm::Expected<Recipe> Options::getRecipe(KernelOp kernel) const {
  Recipe recipe;
  Target described;
  if (llvm::Error error = Target::lookUp(target).moveInto(described))
    return error;
  if (llvm::Error error = Schedule::parse(schedule).moveInto(recipe.schedule))
    return error;
  recipe.machine = described.machine;

  Builder builder(kernel);
  Type real = isDouble ? builder.getF64Type() : builder.getF32Type();
  recipe.types = {real};
  for (ChoiceAttr choice : kernel.getChoices().getAsRange<ChoiceAttr>()) {
    Type first = *choice.getTypes().getAsValueRange<TypeAttr>().begin();
    recipe.types.push_back(
        withReal(choice.getChosen() ? choice.getChosen() : first, real));
  }
  SmallVector<FastAttr> cases = getFastCases(kernel);
  for (FastAttr fastCase : llvm::reverse(cases))
    if (layout.empty() || fastCase.getCaseName() == layout)
      recipe.fastCase = fastCase;
  return recipe;
}

static LogicalResult runSteps(const Options &options, KernelOp kernel) {
  for (Step step : options.steps) {
    llvm::Expected<Recipe> recipe = options.getRecipe(kernel);
    if (!recipe)
      return kernel.emitError(toString(recipe.takeError()));
    const NamedPass &pass = getPipeline()[llvm::to_underlying(step) / 2];
    bool isPrefix = llvm::to_underlying(step) % 2 == 1;
    if (failed(isPrefix ? lower(kernel, *recipe, pass.name)
                        : pass.run(kernel, *recipe)) ||
        failed(verify(kernel)))
      return failure();
  }
  return success();
}

static LogicalResult run(const Options &options, const llvm::MemoryBuffer &file,
                         MLIRContext &context, llvm::raw_ostream &out) {
  SmallVector<StringRef> parts;
  file.getBuffer().split(parts, kSplitMarker, options.splits ? -1 : 0);
  bool allSucceeded = true;
  size_t lines = 0;
  for (StringRef part : parts) {
    // Blank lines stand for the earlier parts, so that errors name the right
    // line.
    std::string text = std::string(lines, '\n') + part.str();
    lines += part.count('\n');
    OwningOpRef<ModuleOp> module =
        readSource(file.getBufferIdentifier(), context, {.text = text});
    // The passes take each kernel in its first types.
    if (module && !options.steps.empty())
      for (auto &[name, instances] : getKernels(*module))
        for (KernelOp later : llvm::drop_begin(instances))
          later.erase();
    if (module &&
        llvm::all_of(module->getOps<KernelOp>(), [&](KernelOp kernel) {
          return succeeded(runSteps(options, kernel));
        }))
      out << *module << "\n";
    else
      allSucceeded = false;
  }
  return success(allSucceeded);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Options options;
  cl::HideUnrelatedOptions(options.category);
  cl::ParseCommandLineOptions(argc, argv, "Runs dspk's passes.\n");
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(options.input);
  if (!file) {
    llvm::errs() << "dspk-opt: error: cannot read '" << options.input
                 << "': " << file.getError().message() << "\n";
    return 1;
  }
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  const llvm::MemoryBuffer &source = *sources.getMemoryBuffer(
      sources.AddNewSourceBuffer(std::move(*file), {}));

  if (options.verifies != Options::Level::None) {
    SourceMgrDiagnosticVerifierHandler expected(sources, &context,
                                                options.verifies);
    (void)run(options, source, context, llvm::outs());
    return failed(expected.verify());
  }
  SourceMgrDiagnosticHandler handler(sources, &context);
  std::string printed;
  llvm::raw_string_ostream out(printed);
  if (failed(run(options, source, context, out)))
    return 1;
  if (llvm::Error error = writeFile(options.output, printed)) {
    llvm::errs() << "dspk-opt: error: " << toString(std::move(error)) << "\n";
    return 1;
  }
}
