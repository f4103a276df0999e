#include "codegen/llvm/Backend.h"

#include "codegen/Files.h"

#include "lld/Common/Driver.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace dspk::compiler {

static void registerTargets() {
#define DSPK_REGISTER(NAME)                                                    \
  LLVMInitialize##NAME##TargetInfo();                                          \
  LLVMInitialize##NAME##Target();                                              \
  LLVMInitialize##NAME##TargetMC();                                            \
  LLVMInitialize##NAME##AsmPrinter();
  DSPK_REGISTER(X86)
  DSPK_REGISTER(AArch64)
  DSPK_REGISTER(NVPTX)
  DSPK_REGISTER(AMDGPU)
#undef DSPK_REGISTER
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  // The schedule has decided these.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = false;
  tuning.LoopVectorization = tuning.SLPVectorization = false;

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

/// NVPTX folds `n < 64 ? x << n : 0` into a shift that sees only 32 bits of n.
/// A mask keeps it from matching, and changes no shift that is defined.
static void maskWideShifts(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &shift : llvm::instructions(function))
      if (shift.isLogicalShift() && shift.getType()->isIntOrIntVectorTy(64) &&
          llvm::any_of(shift.users(), llvm::IsaPred<llvm::SelectInst>))
        shift.setOperand(
            1, llvm::IRBuilder<>(&shift).CreateAnd(shift.getOperand(1), 63));
}

llvm::Expected<std::string>
runBackend(llvm::Module &module, const Target &target, BackendOutput output) {
  static std::once_flag registered;
  std::call_once(registered, registerTargets);
  std::string text;
  const llvm::Target *found =
      llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), text);
  if (!found)
    return llvm::createStringError(text);
  llvm::TargetOptions options;
  // Contraction has happened, once, where it rounds alike in every tile.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // The comments mark loops and spills. PTX does without, as packs hold it.
  options.MCOptions.AsmVerbose = target.family != Target::Family::Nvidia;
  std::unique_ptr<llvm::TargetMachine> machine(found->createTargetMachine(
      module.getTargetTriple(), target.cpu, target.features, options,
      llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
  module.setDataLayout(machine->createDataLayout());
  optimize(module, *machine);
  if (target.family == Target::Family::Nvidia)
    maskWideShifts(module);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (output == BackendOutput::OptimizedIr) {
    module.print(stream, nullptr);
    return std::string(bytes);
  }
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   output == BackendOutput::Object
                                       ? llvm::CodeGenFileType::ObjectFile
                                       : llvm::CodeGenFileType::AssemblyFile))
    return llvm::createStringError("LLVM cannot write this kind of file for " +
                                   target.name);
  passes.run(module);
  return std::string(bytes);
}

llvm::Expected<std::string> linkSharedObject(llvm::StringRef object) {
  // lld reads and writes only files.
  llvm::SmallString<128> input, output;
  std::error_code code = llvm::sys::fs::createTemporaryFile("dspk", "o", input);
  llvm::FileRemover removeInput(input);
  if (!code)
    code = llvm::sys::fs::createTemporaryFile("dspk", "so", output);
  llvm::FileRemover removeOutput(output);
  if (code)
    return llvm::createStringError(
        "cannot make a temporary file for the linker: " + code.message());
  if (llvm::Error error = writeFile(input, object))
    return error;

  std::string messages;
  llvm::raw_string_ostream log(messages);
  lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--no-undefined", "--threads=1", "-z",
                    "noexecstack", input.c_str(), "-o", output.c_str()},
                   log, log, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return llvm::createStringError("linking failed: " + messages);
  auto linked = llvm::MemoryBuffer::getFile(output);
  if (!linked)
    return llvm::createFileError(output, linked.getError());
  return (*linked)->getBuffer().str();
}

} // namespace dspk::compiler
