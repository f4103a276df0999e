// dspk-lsp: MLIR's language server, with the dspk dialect.

#include "dialect/ir/Ops.h"

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

using namespace dspk::compiler;

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<DspkDialect, arith::ArithDialect, math::MathDialect,
                  scf::SCFDialect>();
  return failed(MlirLspServerMain(argc, argv, registry));
}
