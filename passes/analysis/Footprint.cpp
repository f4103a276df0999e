#include "passes/analysis/Footprint.h"

namespace dspk::compiler {

bool Footprint::isInside(Value value) const {
  return phase->isAncestor(value.getParentRegion()->getParentOp());
}

IndexExpr Footprint::getOwnPart(const IndexExpr &expr) const {
  IndexExpr own;
  for (const auto &[atom, factor] : expr.getTerms())
    if (Value value = atom.getValue();
        value && isInside(value) && getIterationCount(value))
      own += IndexExpr(atom) * factor;
  return own;
}

std::optional<size_t> Footprint::findCoordinate(const IndexExpr &index) const {
  IndexExpr own = getOwnPart(index);
  for (auto [i, coordinate] : llvm::enumerate(coordinates))
    if (own == coordinate || own == coordinate * -1)
      return i;
  return std::nullopt;
}

LogicalResult Footprint::add(const IndexExpr &expr) {
  IndexExpr own = getOwnPart(expr);
  if (own != 0 && !findCoordinate(own))
    coordinates.push_back(own.getTerms().front().factor > 0 ? own : own * -1);
  IndexExpr rest = expr - own;
  return success(
      llvm::all_of(rest.getTerms(), [&](const IndexExpr::Term &term) {
        const Atom &atom = term.atom;
        if (!atom.isCompound())
          return succeeded(add(atom.getValue()));
        return succeeded(add(atom.getLhs())) && succeeded(add(atom.getRhs()));
      }));
}

LogicalResult Footprint::add(Value value) {
  if (!isInside(value))
    return success();
  Operation *op = value.getDefiningOp();
  if (!op)
    return getIterationCount(value) ? add(IndexExpr(Atom(value))) : failure();
  if (!isRepeatable(op))
    return failure();
  auto added = [&](const auto &part) { return succeeded(add(part)); };
  if (!op->hasTrait<HasFormulas>())
    return success(llvm::all_of(op->getOperands(), added));
  Formulas formulas = getFormulas(op);
  return success(llvm::all_of(formulas.indices, added) &&
                 llvm::all_of(formulas.conditions, added));
}

IndexExpr Footprint::evaluate(OpBuilder &builder, const IndexExpr &expr,
                              ArrayRef<IndexExpr> point,
                              IRMapping &clones) const {
  IndexExpr own = getOwnPart(expr), rest = expr - own,
            result = rest.getOffset();
  if (std::optional<size_t> i = findCoordinate(own))
    result += own == coordinates[*i] ? point[*i] : point[*i] * -1;
  for (const auto &[atom, factor] : rest.getTerms()) {
    if (!atom.isCompound()) {
      result +=
          IndexExpr::of(evaluate(builder, atom.getValue(), point, clones)) *
          factor;
      continue;
    }
    IndexExpr lhs = evaluate(builder, atom.getLhs(), point, clones);
    IndexExpr rhs = evaluate(builder, atom.getRhs(), point, clones);
    result += IndexExpr::combine(atom.getKind(), lhs, rhs) * factor;
  }
  return result;
}

Value Footprint::evaluate(OpBuilder &builder, Value value,
                          ArrayRef<IndexExpr> point, IRMapping &clones) const {
  if (!isInside(value) || clones.contains(value))
    return clones.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (!op)
    return IndexOp::create(
        builder, value.getLoc(),
        evaluate(builder, IndexExpr(Atom(value)), point, clones));
  if (op->hasTrait<HasFormulas>()) {
    Formulas formulas = getFormulas(op).map([&](const IndexExpr &expr) {
      return evaluate(builder, expr, point, clones);
    });
    setFormulas(builder.clone(*op, clones), formulas);
  } else {
    Values operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) {
          return evaluate(builder, operand, point, clones);
        });
    builder.clone(*op, clones)->setOperands(operands);
  }
  return clones.lookup(value);
}

} // namespace dspk::compiler
