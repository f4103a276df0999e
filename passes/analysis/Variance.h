// Which values differ between the iterations of a `parallel`.

#ifndef DSPK_PASSES_ANALYSIS_VARIANCE_H
#define DSPK_PASSES_ANALYSIS_VARIANCE_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

class Variance {
public:
  /// Follows the indices of `scope` through its body.
  explicit Variance(Operation *scope)
      : Variance(scope, scope->getRegion(0).getArguments()) {}
  /// Follows only some of them.
  Variance(Operation *scope, ValueRange indices);

  bool varies(Value value) const { return varying.contains(value); }
  bool anyVaries(ValueRange values) const;
  /// Whether the iterations take different ways through a loop or a branch.
  bool diverges(Operation *op) const;

private:
  void mark(ValueRange values) { varying.insert(values.begin(), values.end()); }
  void visit(Operation *op);

  DenseSet<Value> varying;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_VARIANCE_H
