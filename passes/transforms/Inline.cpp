#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Limits.h"

namespace dspk::compiler {

/// Calls that one kernel may inline. A few nested functions that each call the
/// next twice would otherwise fill the memory.
static constexpr int kMaxInlinedCalls = 4096;

/// Binds the sizes in the callee's shapes to those of the arrays passed.
static LogicalResult bindSizes(CallOp call, FuncOp callee, IRMapping &mapping) {
  OpBuilder builder(call);
  for (BlockArgument parameter : callee.getBody()->getArguments()) {
    if (!isa<ArrayType>(parameter.getType()))
      continue;
    for (auto [wanted, given] :
         llvm::zip(getShape(parameter), getShape(mapping.lookup(parameter))))
      if (Value size = wanted.getValue(); size && !mapping.contains(size))
        mapping.map(size, IndexOp::create(builder, call.getLoc(), given));
  }
  for (BlockArgument size : callee.getBody()->getArguments())
    if (!mapping.contains(size) && !size.use_empty())
      return call.emitOpError("cannot find %")
             << getName(size) << " of @" << callee.getSymName()
             << ": no array has it as a whole axis";
  return success();
}

namespace {
struct Inliner {
  Operation *module;
  SmallVector<FuncOp> stack;
  int calls = 0;
  size_t ops = 0;

  LogicalResult inlineAll(ArrayRef<CallOp> found) {
    return success(llvm::all_of(
        found, [&](CallOp call) { return succeeded(inlineCall(call)); }));
  }

  LogicalResult inlineCall(CallOp call) {
    auto callee = dyn_cast_if_present<FuncOp>(
        SymbolTable::lookupSymbolIn(module, call.getCalleeAttr()));
    if (!callee)
      return call.emitOpError("is of an imported function, which only "
                              "dspk-compile inlines");
    if (llvm::is_contained(stack, callee))
      return call.emitOpError("is recursive, but functions are always inlined");
    if (++calls > kMaxInlinedCalls)
      return call.emitOpError("is one of more than ")
             << kMaxInlinedCalls << " calls in its kernel";
    // Each call is checked, so that a kernel never gets far past a limit.
    ops += collect<Operation *>(callee).size();
    if (failed(checkOpCount(call, ops)) || failed(checkDepth(call)))
      return failure();

    OpBuilder builder(call);
    IRMapping mapping;
    for (auto [parameter, argument] :
         llvm::zip(callee.getBody()->getArguments(), call.getIndices()))
      mapping.map(parameter,
                  parameter.getType().isIndex()
                      ? IndexOp::create(builder, call.getLoc(), argument)
                      : argument.getValue());
    if (failed(bindSizes(call, callee, mapping)))
      return failure();
    Values results = cloneBody(builder, *callee.getBody(), mapping);
    callee.getBody()->walk([&](Operation *original) {
      if (Operation *copy = mapping.lookupOrNull(original))
        copy->setLoc(CallSiteLoc::get(original->getLoc(), call.getLoc()));
    });
    replaceOp(call, results);

    SmallVector<CallOp> nested;
    for (CallOp original : collect<CallOp>(callee))
      nested.push_back(cast<CallOp>(mapping.lookup(original.getOperation())));
    stack.push_back(callee);
    LogicalResult result = inlineAll(nested);
    stack.pop_back();
    return result;
  }
};
} // namespace

LogicalResult inlineAllCalls(KernelOp kernel) {
  return success(succeeded(checkLimits(kernel)) &&
                 succeeded(Inliner{kernel->getParentOp()}.inlineAll(
                     collect<CallOp>(kernel))) &&
                 succeeded(checkLimits(kernel)));
}

LogicalResult inlineCalls(KernelOp kernel, const Recipe &) {
  for (InputsOp inputs : collect<InputsOp>(kernel))
    inputs.erase();
  return inlineAllCalls(kernel);
}

} // namespace dspk::compiler
