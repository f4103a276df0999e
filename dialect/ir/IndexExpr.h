// Integer expressions over SSA values, kept as sums so that passes can read
// off how an index moves with each loop.

#ifndef DSPK_DIALECT_IR_INDEXEXPR_H
#define DSPK_DIALECT_IR_INDEXEXPR_H

#include "dialect/ir/Upstream.h"

#include <memory>

namespace dspk::compiler {

class IndexExpr;

/// What a sum cannot take apart: a value, a vector's lane number, or an
/// operation that is not linear.
class Atom {
public:
  /// FloorDiv and Mod give 0 for a divisor that is not positive.
  enum Kind : uint8_t { Leaf, Lane, Mul, FloorDiv, Mod, Min, Max };

  /// A boolean value counts as 0 or 1.
  explicit Atom(Value value) : kind(Leaf), value(value) {}
  Atom(Kind kind, const IndexExpr &lhs, const IndexExpr &rhs);
  static Atom lane() { return Atom(); }

  Kind getKind() const { return kind; }
  bool isCompound() const { return kind > Lane; }
  /// Null unless this is a leaf.
  Value getValue() const { return value; }
  const IndexExpr &getLhs() const;
  const IndexExpr &getRhs() const;

  bool operator==(const Atom &other) const;
  llvm::hash_code hash() const;

private:
  Atom() : kind(Lane) {}

  Kind kind;
  Value value;
  std::shared_ptr<const std::pair<IndexExpr, IndexExpr>> operands;
};

/// A constant plus multiples of distinct atoms. As a condition, it holds where
/// it is not negative.
class IndexExpr {
public:
  struct Term {
    Atom atom;
    int64_t factor;
  };

  /// What constants and factors stop at.
  static constexpr int64_t kSaturated = INT64_MAX;

  IndexExpr(int64_t constant = 0) : constant(constant) {}
  IndexExpr(const Atom &atom) : terms({{atom, 1}}) {}
  /// What `value` computes, seen through constants, `dspk.index` and the
  /// linear ops of `arith`.
  static IndexExpr of(Value value);
  /// Applies a compound atom's operation, folding what it can.
  static IndexExpr combine(Atom::Kind kind, const IndexExpr &lhs,
                           const IndexExpr &rhs);

  int64_t getOffset() const { return constant; }
  ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  /// The value, if this is nothing else.
  Value getValue() const;
  /// The multiple of `atom` in the sum itself, not inside other atoms.
  int64_t getFactor(const Atom &atom) const;
  /// The largest number known to divide this; 0 if it is zero.
  int64_t getDivisor() const;

  /// Whether a leaf or the lane, at any depth, satisfies `predicate`.
  bool contains(function_ref<bool(const Atom &)> predicate) const;
  bool uses(Value value) const;
  /// Replaces leaves and the lane, at any depth.
  IndexExpr map(function_ref<IndexExpr(const Atom &)> replacement) const;
  IndexExpr replace(const Atom &leaf, const IndexExpr &with) const;
  IndexExpr remap(const IRMapping &mapping) const;

  IndexExpr &operator+=(const IndexExpr &other);
  bool operator==(const IndexExpr &other) const;
  llvm::hash_code hash() const;

private:
  friend IndexExpr operator*(const IndexExpr &lhs, const IndexExpr &rhs);
  void add(const Atom &atom, int64_t factor);

  int64_t constant = 0;
  std::vector<Term> terms;
};

IndexExpr operator+(IndexExpr lhs, const IndexExpr &rhs);
IndexExpr operator-(IndexExpr lhs, const IndexExpr &rhs);
IndexExpr operator*(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr floorDiv(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr ceilDiv(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr mod(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr min(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr max(const IndexExpr &lhs, const IndexExpr &rhs);

/// The condition lhs < rhs.
IndexExpr lessThan(const IndexExpr &lhs, const IndexExpr &rhs);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_IR_INDEXEXPR_H
