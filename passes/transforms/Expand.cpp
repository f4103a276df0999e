#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/math/Elementary.h"

namespace dspk::compiler {

using namespace arith;

/// Makes an integer division unable to trap: lanes and points that only fill a
/// tile divide too. Dividing by 0, or the lowest number by -1, divides by 1.
static void guardDivision(Operation *op) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  Type type = divisor.getType();
  auto equals = [&](Value value, int64_t constant) {
    return builder.createOrFold<CmpIOp>(
        loc, CmpIPredicate::eq, value,
        createInteger(builder, loc, type, constant));
  };
  Value traps = equals(divisor, 0);
  if (Type scalar = getElementTypeOrSelf(type); isa<DivSIOp, RemSIOp>(op)) {
    unsigned bits = scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth();
    Value lowest = equals(dividend, llvm::minIntN(bits));
    traps = builder.createOrFold<OrIOp>(
        loc, traps,
        builder.createOrFold<AndIOp>(loc, lowest, equals(divisor, -1)));
  }
  op->setOperand(
      1, builder.createOrFold<SelectOp>(
             loc, traps, createInteger(builder, loc, type, 1), divisor));
}

static void splitFma(math::FmaOp fma) {
  OpBuilder builder(fma);
  Value product = MulFOp::create(builder, fma.getLoc(), fma.getA(), fma.getB());
  replaceOp(fma,
            Value(AddFOp::create(builder, fma.getLoc(), product, fma.getC())));
}

/// Whether every emitter translates `op` to instructions.
static bool isPortable(Operation *op) {
  // The width of an index differs between targets, and an i1 has nothing to
  // count.
  if (isa<math::CtPopOp, math::CountLeadingZerosOp, math::CountTrailingZerosOp>(
          op)) {
    Type type = getElementTypeOrSelf(op->getResult(0));
    return !type.isIndex() && !type.isInteger(1);
  }
  if (isa<math::MathDialect>(op->getDialect()))
    return isa<math::FmaOp, math::SqrtOp, math::AbsFOp, math::AbsIOp,
               math::FloorOp, math::CeilOp, math::TruncOp, math::RoundEvenOp,
               math::CopySignOp>(op);
  return !isa<CeilDivSIOp, CeilDivUIOp, FloorDivSIOp, AddUIExtendedOp,
              MulSIExtendedOp, MulUIExtendedOp>(op);
}

LogicalResult expand(KernelOp kernel, const Recipe &recipe) {
  expandElementaryFunctions(kernel, recipe.machine);
  WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    if (!isPortable(op))
      return op->emitOpError("has no lowering that works on every target");
    if (isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp>(op))
      guardDivision(op);
    else if (auto fma = dyn_cast<math::FmaOp>(op);
             fma && !recipe.machine.hasFma)
      splitFma(fma);
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
