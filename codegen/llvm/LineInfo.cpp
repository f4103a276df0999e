#include "codegen/llvm/LineInfo.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace dspk::compiler {

using namespace LLVM;

/// A profiler runs in another folder, so the path is absolute.
static DIFileAttr getFile(FileLineColLoc place) {
  SmallString<128> path = place.getFilename().strref();
  (void)llvm::sys::fs::make_absolute(path);
  return DIFileAttr::get(place.getContext(), llvm::sys::path::filename(path),
                         llvm::sys::path::parent_path(path));
}

void addLineInfo(ModuleOp module, const Target &target) {
  LLVMFuncOp function = *module.getOps<LLVMFuncOp>().begin();
  auto start = function.getLoc()->findInstanceOf<FileLineColLoc>();
  if (!start)
    return;
  MLIRContext *context = module.getContext();
  auto getId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  DIFileAttr file = getFile(start);
  // With any more than directives, ptxas would compile PTX for debugging.
  auto unit = DICompileUnitAttr::get(
      getId(), llvm::dwarf::DW_LANG_C, file,
      StringAttr::get(context, "dspk " DSPK_VERSION), /*isOptimized=*/true,
      target.family == Target::Family::Nvidia
          ? DIEmissionKind::DebugDirectivesOnly
          : DIEmissionKind::LineTablesOnly);
  auto scope = DISubprogramAttr::get(
      context, getId(), unit, file, function.getNameAttr(),
      function.getNameAttr(), file, start.getLine(), start.getLine(),
      DISubprogramFlags::Definition | DISubprogramFlags::Optimized,
      DISubroutineTypeAttr::get(context, llvm::dwarf::DW_CC_normal, {}), {},
      {});
  function->setLoc(FusedLoc::get({start}, scope, context));

  DenseMap<StringAttr, DIScopeAttr> scopes = {{start.getFilename(), scope}};
  function.getBody().walk([&](Operation *op) {
    auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
    if (!place)
      return;
    DIScopeAttr &inFile = scopes[place.getFilename()];
    if (!inFile)
      inFile = DILexicalBlockFileAttr::get(scope, getFile(place), 0);
    op->setLoc(FusedLoc::get({place}, inFile, context));
  });
}

} // namespace dspk::compiler
