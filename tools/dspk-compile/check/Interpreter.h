// Runs a kernel as it is written, one iteration after another and in float64,
// and stops at the first thing that the language forbids or leaves open.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_INTERPRETER_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_INTERPRETER_H

#include "tools/dspk-compile/check/Memory.h"
#include "tools/dspk-compile/check/Random.h"

namespace dspk::compiler {

/// A fault of a kernel, or of one of its variants. The checker throws these.
struct Fault {
  using Note = std::pair<Location, std::string>;

  Location location;
  std::string message;
  SmallVector<Note, 2> notes;
};

struct RunOptions {
  /// The most ops that it may execute.
  int64_t budget = 0;
  Rounding rounding;
  /// For `dspk.draw`.
  Random *random = nullptr;
  /// Gets how many ops it executed.
  int64_t *cost = nullptr;
};

enum class Ending : uint8_t { Done, OverBudget, NothingToDraw };

/// Runs a block on the arguments of its kernel, and leaves the results in them.
using Program = std::function<Ending(Launch &, const RunOptions &)>;

/// For the source line of each store and accumulation, whether it has written.
using Coverage = llvm::MapVector<Location, std::shared_ptr<bool>>;

/// `body` is that of `kernel`, or of one of its `dspk.inputs`. The kernel's
/// calls are inlined, and its types chosen.
Program translate(KernelOp kernel, Block &body, Coverage *coverage = nullptr);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_INTERPRETER_H
