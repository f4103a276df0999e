// Builds the ops that compute with terms. It knows the rules of the language's
// types, and nothing of its syntax.

#ifndef DSPK_DIALECT_SYNTAX_CALCULATOR_H
#define DSPK_DIALECT_SYNTAX_CALCULATOR_H

#include "dialect/syntax/Term.h"

namespace dspk::compiler {

/// Thrown where the ops to build depend on what a generic type stands for. The
/// kernel is then parsed once for each of its options.
struct NeedsChoice {
  StringRef name;
  Location location;
};

class Calculator {
public:
  explicit Calculator(MLIRContext *context)
      : builder(UnknownLoc::get(context), context),
        defaultFloat(RealType::get(context)) {}

  [[noreturn]] void fail(const Twine &message) const {
    throw SyntaxError{builder.getLoc(), message.str()};
  }

  // Types and conversions, in Conversions.cpp.

  /// A literal's is `index` or the default float.
  TermType typeOf(const Term &number);
  /// The type that holds both.
  TermType join(const Term &lhs, const Term &rhs);
  /// The same for any number of terms, and always a float.
  Type joinAsFloat(ArrayRef<Term> numbers);
  /// Whether joining with `narrow` leaves `wide` as it is.
  bool holds(TermType wide, TermType narrow);
  /// What `T(number)` does.
  Term cast(const Term &number, TermType type);
  /// What a store does: it refuses to drop a fraction or an imaginary part.
  Term convert(const Term &number, TermType type);
  /// A term that is as cheap to use twice as once.
  Term name(const Term &term);

  Value toValue(const Term &number);
  Value toValue(const Term &number, Type type) {
    return toValue(cast(number, {type}));
  }
  Value toFlag(const Term &condition);
  IndexExpr toIndex(const Term &number);
  SmallVector<IndexExpr, 2> toConditions(const Term &condition);
  /// A value for each number, and two for a complex one.
  SmallVector<Value> flatten(ArrayRef<Term> numbers);
  /// The converse.
  Terms gather(ArrayRef<TermType> types, ValueRange values);

  // Operators, in Operators.cpp.

  /// An infix operator of arithmetic or of bits, or `min` or `max`.
  Term apply(StringRef op, const Term &lhs, const Term &rhs);
  Term compare(StringRef op, const Term &lhs, const Term &rhs);
  Term negate(const Term &number);
  Term invertBits(const Term &number);
  Term both(const Term &lhs, const Term &rhs);
  Term either(const Term &lhs, const Term &rhs);
  Term opposite(const Term &condition);
  Term select(const Term &condition, const Term &then, const Term &otherwise);
  /// An op of MLIR on operands that are all cast to `type`, which it gives too.
  Term create(StringRef op, Type type, ArrayRef<Term> operands);

  // Complex numbers, in Complex.cpp.

  Term makeComplex(const Term &re, const Term &im);
  /// A real number has its imaginary part absent.
  std::pair<Term, Term> getParts(const Term &number);

  // Functions, in Builtins.cpp.

  static bool isBuiltin(StringRef name);
  Term callBuiltin(StringRef name, ArrayRef<Term> arguments);

  /// Its location is that of the operator in hand, and so of any error.
  ImplicitLocOpBuilder builder;
  /// The float of a kernel's signature, for where no operand is one.
  Type defaultFloat;
  /// Within a subscript or a count, integers are added and multiplied as
  /// indices, so that none wraps.
  bool isInSubscript = false;

private:
  /// Throws NeedsChoice for a generic type.
  Type getConcrete(Type type);
  Type joinScalars(Type lhs, Type rhs);
  Value makeConstant(const Term &literal, Type type);
  Term applyToReals(StringRef op, const Term &lhs, const Term &rhs);
  Term applyToLiterals(StringRef op, const Term &lhs, const Term &rhs);
  IndexExpr applyToIndices(StringRef op, const IndexExpr &lhs,
                           const IndexExpr &rhs);
  Term applyToFloats(StringRef op, const Term &lhs, const Term &rhs);
  Term applyToIntegers(StringRef op, Type type, const Term &lhs,
                       const Term &rhs);
  Term applyToBits(StringRef op, const Term &lhs, const Term &rhs);
  Term applyToComplex(StringRef op, const Term &lhs, const Term &rhs);
  /// Whether, in a subscript, `number` becomes an index beside `other`.
  bool widens(const Term &number, const Term &other);
  Term raise(const Term &base, const Term &exponent);
};

/// The value of an Integer or a `double`.
double toDouble(const Term &literal);

/// The integer type as wide as `type`, with or without a sign.
Type getIntegerLike(Type type, bool isUnsigned);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_CALCULATOR_H
