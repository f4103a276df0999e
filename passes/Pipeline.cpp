#include "passes/Passes.h"
#include "passes/transforms/Guard.h"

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
      {"shadow", shadow},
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
      // Only now is it known what scratch is left, and how many copies of it.
      {"spill", spill},
      {"flatten", flatten},
      {"expand", expand},
  };
  return kPipeline;
}

LogicalResult lower(KernelOp kernel, Recipe &recipe, StringRef last) {
  OwningOpRef<KernelOp> source;
  if (recipe.getIndexBits() < 64)
    source = kernel.clone();
  for (const NamedPass &pass : getPipeline()) {
    if (failed(pass.run(kernel, recipe)))
      return failure();
    if (failed(verify(kernel)))
      return kernel.emitError("is not valid after the ")
             << pass.name << " pass";
    // The author may multiply a loaded index, and so may the schedule. The
    // passes so far have relied on the width, so they start again.
    if (source && (pass.run == specialize || pass.run == guard) &&
        scalesLoadedIndex(kernel)) {
      kernel.emitRemark("made 'wide': it multiplies a loaded index");
      recipe.schedule.wide = true;
      kernel.getRegion().takeBody(source->getRegion());
      kernel->setAttrs(source.get()->getAttrDictionary());
      return lower(kernel, recipe, last);
    }
    if (pass.name == last)
      break;
  }
  return success();
}

} // namespace dspk::compiler
