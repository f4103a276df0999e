// code := value-count list list
// list := count expr*
// expr := constant count (factor atom)*
// atom := Leaf value-number | Lane | kind expr expr

#include "dialect/ir/Formulas.h"

namespace dspk::compiler {

static constexpr StringLiteral kAttrName = "formulas";

Formulas
Formulas::map(function_ref<IndexExpr(const IndexExpr &)> transform) const {
  return {llvm::map_to_vector<2>(indices, transform),
          llvm::map_to_vector<2>(conditions, transform)};
}

bool Formulas::contains(function_ref<bool(const Atom &)> predicate) const {
  auto inExpr = [&](const IndexExpr &e) { return e.contains(predicate); };
  return llvm::any_of(indices, inExpr) || llvm::any_of(conditions, inExpr);
}

static void encode(const IndexExpr &expr, SmallVectorImpl<int64_t> &code,
                   SmallVectorImpl<Value> &values) {
  code.append({expr.getOffset(), std::ssize(expr.getTerms())});
  for (const auto &[atom, factor] : expr.getTerms()) {
    code.append({factor, atom.getKind()});
    if (Value value = atom.getValue()) {
      code.push_back(llvm::find(values, value) - values.begin());
      if (code.back() == std::ssize(values))
        values.push_back(value);
    } else if (atom.isCompound()) {
      encode(atom.getLhs(), code, values);
      encode(atom.getRhs(), code, values);
    }
  }
}

DenseI64ArrayAttr encodeFormulas(MLIRContext *context, const Formulas &formulas,
                                 SmallVectorImpl<Value> &values) {
  SmallVector<int64_t, 32> code = {0};
  for (const auto *list : {&formulas.indices, &formulas.conditions}) {
    code.push_back(std::ssize(*list));
    for (const IndexExpr &expr : *list)
      encode(expr, code, values);
  }
  code[0] = std::ssize(values);
  return DenseI64ArrayAttr::get(context, code);
}

namespace {
struct Decoder {
  ArrayRef<int64_t> code;
  ValueRange values;
  bool damaged = false;

  int64_t next() {
    damaged |= code.empty();
    return damaged ? 0 : code.consume_front();
  }

  /// A number below `limit`.
  int64_t nextBelow(size_t limit) {
    int64_t number = next();
    damaged |= static_cast<uint64_t>(number) >= limit;
    return damaged ? 0 : number;
  }

  IndexExpr atom() {
    auto kind = static_cast<Atom::Kind>(nextBelow(Atom::Max + 1));
    if (kind == Atom::Lane)
      return Atom::lane();
    if (kind == Atom::Leaf) {
      int64_t number = nextBelow(values.size());
      return damaged ? IndexExpr() : Atom(values[number]);
    }
    IndexExpr lhs = expr();
    return Atom(kind, lhs, expr());
  }

  IndexExpr expr() {
    IndexExpr sum = next();
    for (int64_t count = nextBelow(code.size()); count > 0; --count) {
      int64_t factor = next();
      sum += atom() * factor;
    }
    return sum;
  }
};
} // namespace

std::optional<Formulas> decodeFormulas(ArrayRef<int64_t> code,
                                       ValueRange values) {
  Decoder decoder{code, values};
  decoder.values = values.take_back(decoder.nextBelow(values.size() + 1));
  Formulas formulas;
  for (auto *list : {&formulas.indices, &formulas.conditions})
    for (int64_t n = decoder.nextBelow(decoder.code.size()); n > 0; --n)
      list->push_back(decoder.expr());
  if (decoder.damaged)
    return std::nullopt;
  return formulas;
}

static ArrayRef<int64_t> getCode(Operation *op) {
  return cast<DenseI64ArrayAttr>(*op->getInherentAttr(kAttrName));
}

void addFormulas(OperationState &state, const Formulas &formulas) {
  SmallVector<Value> values;
  state.addAttribute(kAttrName,
                     encodeFormulas(state.getContext(), formulas, values));
  state.addOperands(values);
}

Formulas getFormulasAsWritten(Operation *op) {
  return decodeFormulas(getCode(op), op->getOperands()).value_or(Formulas());
}

Formulas getFormulas(Operation *op) {
  IRMapping unchanged;
  return getFormulasAsWritten(op).map(
      [&](const IndexExpr &expr) { return expr.remap(unchanged); });
}

void setFormulas(Operation *op, const Formulas &formulas) {
  size_t plain = getPlainOperands(op).size();
  SmallVector<Value> values;
  op->setAttr(kAttrName, encodeFormulas(op->getContext(), formulas, values));
  op->setOperands(plain, op->getNumOperands() - plain, values);
}

OperandRange getPlainOperands(Operation *op) {
  return op->getOperands().drop_back(getCode(op).front());
}

LogicalResult verifyFormulas(Operation *op) {
  if (!decodeFormulas(getCode(op), op->getOperands()))
    return op->emitOpError("has damaged formulas");
  return success();
}

} // namespace dspk::compiler
