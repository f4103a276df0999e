// What an expression stands for while a file is parsed. Only numbers become
// values of the IR; functions, types and lists end with the parser.

#ifndef DSPK_DIALECT_SYNTAX_TERM_H
#define DSPK_DIALECT_SYNTAX_TERM_H

#include "dialect/ir/Ops.h"
#include "dialect/syntax/Cursor.h"

#include <variant>

namespace dspk::compiler {

struct Term;
struct Function;
using Terms = std::vector<Term>;

/// A whole literal, which holds every i64 and every u64. Like a `double`, it
/// takes the type of what it meets.
using Integer = __int128;

/// Comparisons of indices that all hold, each as an index that is not negative.
/// They stay apart from an `i1` for as long as they can, since passes prove
/// bounds with them.
struct Conditions {
  SmallVector<IndexExpr, 2> all;
};

/// A part that is the Integer 0 is absent, and costs no arithmetic.
struct Complex {
  Terms parts;
};

struct TermType {
  Type scalar;
  bool isComplex = false;

  bool operator==(const TermType &) const = default;
  std::string str() const { return getScalarTypeName(scalar, isComplex); }
};

struct Term {
  using Callable = std::shared_ptr<const Function>;
  using Content = std::variant<Integer, double, IndexExpr, Conditions, Value,
                               Complex, TermType, Callable, Terms>;

  template <typename T>
    requires std::is_constructible_v<Content, T>
  Term(T content) : content(std::move(content)) {}
  Term(int literal) : content(Integer{literal}) {}

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&content);
  }
  bool isLiteral() const { return as<Integer>() || as<double>(); }
  /// Null unless this is an array.
  Value getArray() const;
  bool isNumber() const;
  /// The items of a list, or else this alone.
  Terms getItems() const { return as<Terms>() ? *as<Terms>() : Terms{*this}; }
  /// For messages: "real", "an array of i16", "a function".
  std::string describe() const;

  /// What the text says of whether an integer is meant to wrap in its type.
  enum class Width : uint8_t {
    Unstated,
    /// A conversion gave it, as in `i32(%v)`, so the author chose its type.
    Stated,
    /// An operator gave it, and may well have needed more bits.
    Outgrown
  };

  Content content;
  Width width = Width::Unstated;
};

/// A list, unless there is just one.
inline Term makeList(Terms items) {
  return items.size() == 1 ? items.front() : Term(std::move(items));
}

inline Terms toTerms(ValueRange values) {
  return {values.begin(), values.end()};
}

/// What a name stands for.
struct Binding {
  Term term;
  /// At the name where it was defined.
  Cursor definition;
  /// Whether it is a parameter, a size or an axis, which cannot be assigned.
  bool isFixed = false;
};
using Bindings = llvm::MapVector<StringRef, Binding>;

struct Function {
  enum class Kind : uint8_t { Builtin, Declared, Lambda };

  Kind kind;
  StringRef name;
  /// From its parameters to its end.
  Cursor text;
  /// What a lambda's names stood for where it was written.
  Bindings captured;
  /// The lambdas that it holds within each other, itself included.
  unsigned depth = 0;
};

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_TERM_H
