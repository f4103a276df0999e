#include "codegen/llvm/LlvmEntry.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace dspk::compiler {

/// An entry that unpacks the parameter block. Inlining `body` into it keeps
/// what the body's `noalias` arguments say.
static llvm::Function *wrapForCpu(llvm::Function *body, const Abi &abi) {
  llvm::IRBuilder<> builder(body->getContext());
  body->setName(abi.entry + ".body");
  body->setLinkage(llvm::GlobalValue::InternalLinkage);
  body->addFnAttr(llvm::Attribute::AlwaysInline);
  auto *type = llvm::FunctionType::get(
      builder.getVoidTy(),
      {builder.getPtrTy(), builder.getInt64Ty(), builder.getPtrTy()}, false);
  auto *entry = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage,
                                       abi.entry, body->getParent());
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(body->getContext(), "", entry));
  // Inlining keeps the body's lines only if the call has one.
  if (llvm::DISubprogram *scope = body->getSubprogram()) {
    entry->setSubprogram(llvm::MDNode::replaceWithDistinct(scope->clone()));
    builder.SetCurrentDebugLocation(llvm::DILocation::get(
        body->getContext(), scope->getLine(), 0, entry->getSubprogram()));
  }
  SmallVector<llvm::Value *> arguments;
  for (auto [field, parameter] : llvm::zip(abi.fields, body->args()))
    arguments.push_back(builder.CreateLoad(
        parameter.getType(),
        builder.CreateConstGEP1_32(builder.getInt8Ty(), entry->getArg(0),
                                   field.offset)));
  arguments.append({entry->getArg(1), entry->getArg(2)});
  builder.CreateCall(body, arguments);
  builder.CreateRetVoid();
  return entry;
}

void makeEntry(llvm::Module &module, const Abi &abi, const Target &target) {
  module.setTargetTriple(llvm::Triple(target.triple));
  llvm::Function *function = module.getFunction(abi.entry);
  std::string threads = std::to_string(abi.threads);
  if (target.family == Target::Family::Nvidia) {
    function->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function->addFnAttr("nvvm.reqntid", threads);
    if (abi.residentBlocks != 0)
      function->addFnAttr("nvvm.minctasm", std::to_string(abi.residentBlocks));
  } else if (target.family == Target::Family::Amd) {
    function->setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
    function->addFnAttr("amdgpu-flat-work-group-size", threads + "," + threads);
    // Every ROCm from 5.3 on loads this version.
    module.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                         500);
  } else {
    wrapForCpu(function, abi);
  }
  for (llvm::Function &each : module) {
    if (each.isDeclaration())
      continue;
    each.addFnAttr(llvm::Attribute::NoUnwind);
    // Nothing is linked in, so a loop must not become a call of memset.
    each.addFnAttr("no-builtins");
    if (target.machine.isGpu)
      continue;
    each.addFnAttr("prefer-vector-width",
                   std::to_string(target.machine.vectorBytes * 8));
    each.addFnAttr("probe-stack", "inline-asm");
  }
}

} // namespace dspk::compiler
