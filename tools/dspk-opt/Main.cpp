// dspk-opt: mlir-opt with the dspk dialect and each of its passes.

#include "codegen/Target.h"
#include "passes/Passes.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"

using namespace dspk::compiler;
namespace cl = llvm::cl;

namespace {
/// The recipe that all passes of a run share.
struct Options {
  cl::opt<std::string> target{"target", cl::init("x86-64-v3"),
                              cl::desc("The target to schedule for")};
  cl::opt<std::string> schedule{"schedule", cl::init("none"),
                                cl::desc("The schedule to apply")};
  cl::opt<std::string> layout{
      "layout", cl::desc("A fast case, or general; by default the first")};
  cl::opt<bool> isDouble{"f64", cl::desc("Make real f64, not f32")};

  llvm::Expected<Recipe> getRecipe(KernelOp kernel) const;
};

/// One pass, or with `prefix` the pipeline up to it, on every kernel.
class KernelPass : public PassWrapper<KernelPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KernelPass)

  KernelPass(const Options &options, NamedPass pass, bool prefix)
      : options(options), pass(pass), prefix(prefix),
        flag((prefix ? "dspk-through-" : "dspk-") + pass.name.str()) {}

  StringRef getArgument() const override { return flag; }
  StringRef getDescription() const override {
    return prefix ? "Run the pipeline up to and including this pass"
                  : "Run this pass alone";
  }
  void runOnOperation() override;

private:
  const Options &options;
  NamedPass pass;
  bool prefix;
  std::string flag;
};
} // namespace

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
    recipe.types.push_back(isa<RealType>(first) ? real : first);
  }
  SmallVector<FastAttr> cases = getFastCases(kernel);
  for (FastAttr fastCase : llvm::reverse(cases))
    if (layout.empty() || fastCase.getCaseName() == layout)
      recipe.fastCase = fastCase;
  return recipe;
}

void KernelPass::runOnOperation() {
  for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
    llvm::Expected<Recipe> recipe = options.getRecipe(kernel);
    if (!recipe) {
      kernel.emitError(toString(recipe.takeError()));
      return signalPassFailure();
    }
    if (failed(prefix ? lower(kernel, *recipe, pass.name)
                      : pass.run(kernel, *recipe)))
      return signalPassFailure();
  }
}

int main(int argc, char **argv) {
  static Options options;
  for (NamedPass pass : getPipeline())
    for (bool prefix : {false, true})
      registerPass(
          [=] { return std::make_unique<KernelPass>(options, pass, prefix); });
  DialectRegistry registry;
  registry.insert<DspkDialect>();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "Runs dspk's passes.\n", registry));
}
