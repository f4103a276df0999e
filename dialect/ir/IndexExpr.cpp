#include "dialect/ir/IndexExpr.h"

#include "dialect/ir/Opaque.h"

#include <numeric>

namespace dspk::compiler {

Atom::Atom(Kind kind, const IndexExpr &lhs, const IndexExpr &rhs)
    : kind(kind),
      operands(std::make_shared<std::pair<IndexExpr, IndexExpr>>(lhs, rhs)) {}

const IndexExpr &Atom::getLhs() const { return operands->first; }
const IndexExpr &Atom::getRhs() const { return operands->second; }

bool Atom::operator==(const Atom &other) const {
  if (kind != other.kind)
    return false;
  if (!isCompound())
    return value == other.value;
  if (operands == other.operands || *operands == *other.operands)
    return true;
  return kind != FloorDiv && kind != Mod && getLhs() == other.getRhs() &&
         getRhs() == other.getLhs();
}

llvm::hash_code Atom::hash() const {
  if (!isCompound())
    return llvm::hash_combine(kind, value);
  return llvm::hash_combine(kind, getLhs().hash() + getRhs().hash());
}

IndexExpr IndexExpr::of(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isa<IndexType>(getElementTypeOrSelf(value)))
    return Atom(value);
  if (auto index = dyn_cast<IndexOp>(op))
    return isOpaque(index) ? Atom(value) : index.getIndices().front();
  if (isa<VectorType>(value.getType()))
    return Atom(value);
  if (APInt constant; matchPattern(op, m_ConstantInt(&constant)))
    return constant.getSExtValue();
  if (isa<arith::AddIOp>(op))
    return of(op->getOperand(0)) + of(op->getOperand(1));
  if (isa<arith::SubIOp>(op))
    return of(op->getOperand(0)) - of(op->getOperand(1));
  if (isa<arith::MulIOp>(op))
    return of(op->getOperand(0)) * of(op->getOperand(1));
  return Atom(value);
}

std::optional<int64_t> IndexExpr::getConstant() const {
  return terms.empty() ? std::optional(constant) : std::nullopt;
}

Value IndexExpr::getValue() const {
  bool bare = constant == 0 && terms.size() == 1 && terms[0].factor == 1;
  return bare ? terms[0].atom.getValue() : Value();
}

int64_t IndexExpr::getFactor(const Atom &atom) const {
  for (const Term &term : terms)
    if (term.atom == atom)
      return term.factor;
  return 0;
}

int64_t IndexExpr::getDivisor() const {
  int64_t divisor = std::abs(constant);
  for (const Term &term : terms)
    divisor = std::gcd(divisor, term.factor);
  return divisor;
}

bool IndexExpr::contains(function_ref<bool(const Atom &)> predicate) const {
  return llvm::any_of(terms, [&](const Term &term) {
    const Atom &atom = term.atom;
    if (!atom.isCompound())
      return predicate(atom);
    return atom.getLhs().contains(predicate) ||
           atom.getRhs().contains(predicate);
  });
}

bool IndexExpr::uses(Value value) const {
  return contains([&](const Atom &atom) { return atom.getValue() == value; });
}

IndexExpr
IndexExpr::map(function_ref<IndexExpr(const Atom &)> replacement) const {
  IndexExpr result = constant;
  for (const auto &[atom, factor] : terms) {
    if (!atom.isCompound()) {
      result += replacement(atom) * factor;
      continue;
    }
    IndexExpr lhs = atom.getLhs().map(replacement);
    IndexExpr rhs = atom.getRhs().map(replacement);
    result += combine(atom.getKind(), lhs, rhs) * factor;
  }
  return result;
}

IndexExpr IndexExpr::replace(const Atom &leaf, const IndexExpr &with) const {
  return map([&](const Atom &atom) { return atom == leaf ? with : atom; });
}

IndexExpr IndexExpr::remap(const IRMapping &mapping) const {
  return map([&](const Atom &atom) -> IndexExpr {
    Value value = atom.getValue();
    return value ? of(mapping.lookupOrDefault(value)) : atom;
  });
}

// Constants saturate, so that one too large stays too large for any launch.
static int64_t saturatingAdd(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(std::clamp<__int128>(
      __int128{lhs} + rhs, -IndexExpr::kSaturated, IndexExpr::kSaturated));
}
static int64_t saturatingMul(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(std::clamp<__int128>(
      __int128{lhs} * rhs, -IndexExpr::kSaturated, IndexExpr::kSaturated));
}

void IndexExpr::add(const Atom &atom, int64_t factor) {
  auto term =
      llvm::find_if(terms, [&](const Term &t) { return t.atom == atom; });
  if (term == terms.end()) {
    if (factor != 0)
      terms.push_back({atom, factor});
    return;
  }
  term->factor = saturatingAdd(term->factor, factor);
  if (term->factor == 0)
    terms.erase(term);
}

IndexExpr &IndexExpr::operator+=(const IndexExpr &other) {
  constant = saturatingAdd(constant, other.constant);
  for (const Term &term : other.terms)
    add(term.atom, term.factor);
  return *this;
}

bool IndexExpr::operator==(const IndexExpr &other) const {
  return constant == other.constant && terms.size() == other.terms.size() &&
         llvm::all_of(terms, [&](const Term &term) {
           return other.getFactor(term.atom) == term.factor;
         });
}

llvm::hash_code IndexExpr::hash() const {
  size_t sum = 0; // The order of terms must not matter.
  for (const Term &term : terms)
    sum += llvm::hash_combine(term.atom.hash(), term.factor);
  return llvm::hash_combine(constant, sum);
}

IndexExpr operator+(IndexExpr lhs, const IndexExpr &rhs) { return lhs += rhs; }
IndexExpr operator-(IndexExpr lhs, const IndexExpr &rhs) {
  return lhs += rhs * -1;
}

IndexExpr operator*(const IndexExpr &lhs, const IndexExpr &rhs) {
  IndexExpr product = saturatingMul(lhs.constant, rhs.constant);
  for (const IndexExpr::Term &left : lhs.terms) {
    product.add(left.atom, saturatingMul(left.factor, rhs.constant));
    for (const IndexExpr::Term &right : rhs.terms)
      product.add(Atom(Atom::Mul, left.atom, right.atom),
                  saturatingMul(left.factor, right.factor));
  }
  for (const IndexExpr::Term &right : rhs.terms)
    product.add(right.atom, saturatingMul(right.factor, lhs.constant));
  return product;
}

/// Finds `whole` and `rest` with expr = divisor * whole + rest, where `rest`
/// keeps the terms that the divisor does not divide.
static std::pair<IndexExpr, IndexExpr> splitMultiples(const IndexExpr &expr,
                                                      int64_t divisor) {
  IndexExpr whole;
  for (const auto &[atom, factor] : expr.getTerms())
    if (factor % divisor == 0)
      whole += IndexExpr(atom) * (factor / divisor);
  return {whole, expr - whole * divisor};
}

IndexExpr floorDiv(const IndexExpr &lhs, const IndexExpr &rhs) {
  std::optional<int64_t> divisor = rhs.getConstant();
  if (!divisor)
    return lhs == 0 ? lhs : Atom(Atom::FloorDiv, lhs, rhs);
  if (*divisor <= 1)
    return *divisor == 1 ? lhs : 0;
  auto [whole, rest] = splitMultiples(lhs, *divisor);
  if (std::optional<int64_t> constant = rest.getConstant())
    return whole + llvm::divideFloorSigned(*constant, *divisor);
  return whole + Atom(Atom::FloorDiv, rest, rhs);
}

IndexExpr ceilDiv(const IndexExpr &lhs, const IndexExpr &rhs) {
  return floorDiv(lhs + rhs - 1, rhs);
}

IndexExpr mod(const IndexExpr &lhs, const IndexExpr &rhs) {
  std::optional<int64_t> divisor = rhs.getConstant();
  if (!divisor)
    return lhs == 0 ? lhs : Atom(Atom::Mod, lhs, rhs);
  if (*divisor <= 1)
    return 0;
  IndexExpr rest = splitMultiples(lhs, *divisor).second;
  if (std::optional<int64_t> constant = rest.getConstant())
    return llvm::mod(*constant, *divisor);
  return Atom(Atom::Mod, rest, rhs);
}

IndexExpr min(const IndexExpr &lhs, const IndexExpr &rhs) {
  if (std::optional<int64_t> gap = (rhs - lhs).getConstant())
    return *gap >= 0 ? lhs : rhs;
  return Atom(Atom::Min, lhs, rhs);
}

IndexExpr max(const IndexExpr &lhs, const IndexExpr &rhs) {
  if (std::optional<int64_t> gap = (rhs - lhs).getConstant())
    return *gap >= 0 ? rhs : lhs;
  return Atom(Atom::Max, lhs, rhs);
}

IndexExpr IndexExpr::combine(Atom::Kind kind, const IndexExpr &lhs,
                             const IndexExpr &rhs) {
  switch (kind) {
  case Atom::Mul:
    return lhs * rhs;
  case Atom::FloorDiv:
    return floorDiv(lhs, rhs);
  case Atom::Mod:
    return mod(lhs, rhs);
  case Atom::Min:
    return min(lhs, rhs);
  case Atom::Max:
    return max(lhs, rhs);
  default:
    llvm_unreachable("not a compound atom");
  }
}

IndexExpr lessThan(const IndexExpr &lhs, const IndexExpr &rhs) {
  return rhs - lhs - 1;
}

} // namespace dspk::compiler
