#include "passes/Passes.h"

#include "mlir/IR/Verifier.h"

namespace dspk::compiler {

ArrayRef<NamedPass> getPipeline() {
  static constexpr NamedPass kPipeline[] = {
      {"admit", admit},
      // Contracts multiply-adds before any copy is made, so all round alike.
      {"specialize", specialize},
      // Tiles overshoot their axes, and staging reads whole boxes...
      {"tile", tile},
      {"split", split},
      {"stage", stage},
      // ...so bounds are proved only now, of the accesses that will happen.
      {"guard", guard},
      // Before vectorize, so that interior tiles get no masks.
      {"partition", partition},
      // Before jam, which then has one copy to widen less.
      {"vectorize", vectorize},
      {"jam", jam},
      // Makes a GPU lane's part of the block's scratch private...
      {"map", map},
      // ...which jam has left with constant indices.
      {"promote", promote},
      {"flatten", flatten},
      {"expand", expand},
  };
  return kPipeline;
}

LogicalResult lower(KernelOp kernel, const Recipe &recipe, StringRef last) {
  for (const NamedPass &pass : getPipeline()) {
    if (failed(pass.run(kernel, recipe)))
      return failure();
    if (failed(verify(kernel)))
      return kernel.emitError("is not valid after the ")
             << pass.name << " pass";
    if (pass.name == last)
      break;
  }
  return success();
}

} // namespace dspk::compiler
