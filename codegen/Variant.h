// One variant on its way from its recipe to code.

#ifndef DSPK_CODEGEN_VARIANT_H
#define DSPK_CODEGEN_VARIANT_H

#include "codegen/Target.h"
#include "passes/Passes.h"

namespace dspk::compiler {

struct Variant {
  /// Who chose the schedule, which decides what a failure to apply it means.
  enum class Origin : uint8_t {
    /// The user, or nobody: an error.
    Required,
    /// A table, perhaps for an older source: a warning.
    Tuned,
    /// A table, for other types, which may need more resources: nothing.
    Borrowed,
    /// The model, whose estimates of resources are rough: nothing.
    Proposed
  };

  /// With its calls inlined, but not specialized.
  KernelOp source;
  const Target *target = nullptr;
  Recipe recipe;
  Origin origin = Origin::Required;
  /// Whether its estimate is as sure as a table's entries beside it, which it
  /// did not compete with.
  bool rivalsTable = false;
  /// Whether its schedule was proposed for sizes that the caller gave.
  bool isSized = false;

  // Set by compileVariants.
  OwningOpRef<KernelOp> lowered;
  std::string code;
  /// The schema's Feature bits that the code needs.
  uint32_t features = 0;
  /// What the passes said that they did or declined.
  std::vector<std::pair<Location, std::string>> remarks;

  /// "f32", or "f32,i16".
  std::string getTypeNames() const;
  StringRef getLayoutName() const;
};

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_VARIANT_H
