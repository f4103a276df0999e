// Decides which variants of a kernel to compile.

#ifndef DSPK_CODEGEN_SELECTION_H
#define DSPK_CODEGEN_SELECTION_H

#include "codegen/TuningTable.h"
#include "codegen/Variant.h"

namespace dspk::compiler {

struct Selection {
  std::vector<Target> targets;
  /// Types by name. Of each generic type only those listed are compiled, or all
  /// if none of them is.
  std::vector<std::string> types;
  /// The one layout to compile; empty for all.
  std::string layout;
  /// Used in place of any proposal.
  std::vector<Schedule> schedules;
  std::vector<TunedSchedule> tuned;
  /// With this not 0, that many candidates for a launch of `sizes` instead.
  size_t search = 0;
  /// Without a search, the rough sizes that proposals are to suit, if known.
  std::map<std::string, int64_t> sizes;
};

/// Admits a kernel's instances, and appends their variants: for each target and
/// choice of types, those of each fast case and then the general ones.
LogicalResult selectVariants(ArrayRef<KernelOp> instances,
                             const Selection &options,
                             std::vector<Variant> &variants);

/// A copy of `kernel` after the specialize pass; null after an error.
OwningOpRef<KernelOp> getSpecialized(KernelOp kernel, const Recipe &recipe);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_SELECTION_H
