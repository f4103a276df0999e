#include "passes/math/Elementary.h"

#include "passes/Rewriting.h"
#include "passes/math/Functions.h"

namespace dspk::compiler {

/// Gives null unless `op` is an elementary function.
static Value expandFunction(Operation *op, const Machine &machine) {
  Functions functions(op, machine);
  Functions::Real x(&functions, op->getOperands().front());
  Functions::Real y(&functions, op->getOperands().back());
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return functions.exp(x).value; })
      .Case([&](math::Exp2Op) { return functions.exp2(x).value; })
      .Case([&](math::TanhOp) { return functions.tanh(x).value; })
      .Case([&](math::ErfOp) { return functions.erf(x).value; })
      .Case([&](math::LogOp) { return functions.log(x).value; })
      .Case([&](math::Log1pOp) { return functions.log1p(x).value; })
      .Case([&](math::Log2Op) { return functions.log2(x).value; })
      .Case([&](math::Log10Op) { return functions.log10(x).value; })
      .Case([&](math::PowFOp) { return functions.pow(x, y).value; })
      .Case([&](math::SinOp) { return functions.sin(x).value; })
      .Case([&](math::CosOp) { return functions.cos(x).value; })
      .Case([&](math::Atan2Op) { return functions.atan2(x, y).value; })
      .Case([&](math::RsqrtOp) { return functions.rsqrt(x).value; })
      .Case([&](HypotOp) { return functions.hypot(x, y).value; })
      .Case([&](arith::RemFOp) { return functions.fmod(x, y).value; })
      .Default(Value());
}

void expandElementaryFunctions(KernelOp kernel, const Machine &machine) {
  kernel.walk([&](Operation *op) {
    if (!isArithmetic(op) || op->getNumOperands() == 0 ||
        !isa<Float32Type, Float64Type>(getElementTypeOrSelf(op->getResult(0))))
      return;
    if (Value result = expandFunction(op, machine))
      replaceOp(op, result);
  });
}

} // namespace dspk::compiler
