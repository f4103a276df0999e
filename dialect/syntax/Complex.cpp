// Complex arithmetic, as arithmetic on the parts. One set of formulas serves
// real and imaginary operands too, since absent parts drop out of them.

#include "dialect/syntax/Calculator.h"

namespace dspk::compiler {

static bool isAbsent(const Term &part) {
  return part.as<Integer>() && *part.as<Integer>() == 0;
}

Term Calculator::makeComplex(const Term &re, const Term &im) {
  if (re.as<Complex>() || im.as<Complex>())
    fail("the parts of a complex number are real");
  Complex complex{{re, im}};
  for (Term &part : complex.parts)
    if (!part.isLiteral())
      part = cast(part, {joinAsFloat({re, im})});
    else if (!isAbsent(part))
      part = toDouble(part);
  return complex;
}

std::pair<Term, Term> Calculator::getParts(const Term &number) {
  if (const auto *complex = number.as<Complex>())
    return {complex->parts[0], complex->parts[1]};
  return {number, 0};
}

Term Calculator::applyToComplex(StringRef op, const Term &lhs,
                                const Term &rhs) {
  auto plus = [&](const Term &x, const Term &y) {
    return isAbsent(x) ? y : isAbsent(y) ? x : apply("+", x, y);
  };
  auto minus = [&](const Term &x, const Term &y) {
    return isAbsent(y) ? x : isAbsent(x) ? negate(y) : apply("-", x, y);
  };
  auto times = [&](Term x, Term y) -> Term {
    if (isAbsent(x) || isAbsent(y))
      return 0;
    for (auto [unit, other] : {std::pair(&x, &y), std::pair(&y, &x)})
      if (unit->isLiteral() && std::abs(toDouble(*unit)) == 1)
        return toDouble(*unit) > 0 ? *other : negate(*other);
    return apply("*", x, y);
  };
  auto over = [&](const Term &x, const Term &y) {
    return isAbsent(x) ? x : apply("/", x, y);
  };
  auto getFloats = [&](const Term &number) {
    if (number.isLiteral() || number.as<Complex>())
      return getParts(number);
    return getParts(cast(number, {joinAsFloat({lhs, rhs})}));
  };

  auto [a, b] = getFloats(lhs);
  auto [c, d] = getFloats(rhs);
  if (op == "+" || op == "-") {
    Term re = op == "+" ? plus(a, c) : minus(a, c);
    return makeComplex(re, op == "+" ? plus(b, d) : minus(b, d));
  }
  if (op == "*") {
    Term ac = times(a, c), bd = times(b, d), ad = times(a, d), bc = times(b, c);
    Term re = minus(ac, bd);
    return makeComplex(re, plus(ad, bc));
  }
  if (op != "/")
    fail("'" + op + "' takes no complex numbers; take re(...) or abs(...)");
  if (isAbsent(d)) {
    Term re = over(a, c);
    return makeComplex(re, over(b, c));
  }
  // Scaled by its larger part, the divisor's square cannot leave the range.
  Term width = callBuiltin("abs", c), height = callBuiltin("abs", d);
  Term scale = apply("max", width, height);
  Term e = over(c, scale), f = over(d, scale);
  Term ce = times(c, e), df = times(d, f);
  Term product = apply("*", lhs, makeComplex(e, negate(f)));
  return apply("/", product, plus(ce, df));
}

} // namespace dspk::compiler
