// How an op holds index expressions. Their values are its last operands, and
// its `formulas` attribute encodes the rest. So cloning, use lists and CSE
// work on such ops unchanged, and a load needs no other op to find its element.

#ifndef DSPK_DIALECT_IR_FORMULAS_H
#define DSPK_DIALECT_IR_FORMULAS_H

#include "dialect/ir/IndexExpr.h"

namespace dspk::compiler {

struct Formulas {
  /// Subscripts, iteration counts or a shape, as the op has it.
  SmallVector<IndexExpr, 2> indices;
  SmallVector<IndexExpr, 2> conditions;

  /// Transforms every expression of both lists.
  Formulas map(function_ref<IndexExpr(const IndexExpr &)> transform) const;
  bool contains(function_ref<bool(const Atom &)> predicate) const;
  bool operator==(const Formulas &other) const = default;
};

/// Encodes `formulas`, adding to `values` those that it lacks.
DenseI64ArrayAttr encodeFormulas(MLIRContext *context, const Formulas &formulas,
                                 SmallVectorImpl<Value> &values);
/// Decodes over the last of `values`, exactly as written. Nothing if the
/// encoding is damaged.
std::optional<Formulas> decodeFormulas(ArrayRef<int64_t> code,
                                       ValueRange values);

/// Gives an op that is being built its formulas, after its other operands.
void addFormulas(OperationState &state, const Formulas &formulas);
/// The op's formulas, seen through the ops that compute their values.
Formulas getFormulas(Operation *op);
Formulas getFormulasAsWritten(Operation *op);
void setFormulas(Operation *op, const Formulas &formulas);
/// The operands that are not part of a formula.
OperandRange getPlainOperands(Operation *op);

LogicalResult verifyFormulas(Operation *op);

template <typename OpT>
class HasFormulas : public OpTrait::TraitBase<OpT, HasFormulas> {
public:
  SmallVector<IndexExpr, 2> getIndices() {
    return getFormulas(this->getOperation()).indices;
  }
  SmallVector<IndexExpr, 2> getConditions() {
    return getFormulas(this->getOperation()).conditions;
  }
  static LogicalResult verifyTrait(Operation *op) { return verifyFormulas(op); }
};

} // namespace dspk::compiler

#endif // DSPK_DIALECT_IR_FORMULAS_H
