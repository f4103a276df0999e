// How a kernel in the portable form takes its arguments and its memory.

#ifndef DSPK_CODEGEN_ABI_H
#define DSPK_CODEGEN_ABI_H

#include "dialect/ir/Ops.h"
#include "runtime/pack/Pack_generated.h"

namespace dspk::compiler {

struct Abi {
  /// A field of the parameter block. Pack.fbs says how each target passes it.
  struct Field {
    schema::ParameterKind kind;
    /// The kernel's argument or the scratch that it belongs to, if any.
    Value argument;
    unsigned axis = 0;
    unsigned bytes = 0, offset = 0;

    bool isAddress() const {
      return kind == schema::ParameterKind::Address ||
             kind == schema::ParameterKind::Workspace;
    }
  };

  Abi(KernelOp kernel, bool isGpu, unsigned indexBits);

  /// The position in `fields` of one that the code uses.
  size_t find(schema::ParameterKind kind, Value argument = {},
              unsigned axis = 0) const;

  /// Those that the code uses, widest first so that none needs padding.
  SmallVector<Field> fields;
  unsigned bytes = 0;
  unsigned indexBits;
  unsigned threads = 1;
  unsigned fastMemoryBytes = 0;
  /// Whether that is only a limit, and the code declares none.
  bool launchSizesMemory = false;
  /// Whether it has `grouped` products, which few devices can run.
  bool groupsProducts = false;
  /// Where in a CPU's fast memory a masked scalar is written when it is off.
  unsigned sinkOffset = 0;
  /// The blocks that must fit a multiprocessor together, or 0.
  unsigned residentBlocks = 0;
  std::string entry;
};

/// Whether `op` only tells the runtime how to launch, and so becomes no code.
bool describesLaunch(Operation *op);

/// Whether anything uses `argument` beyond the conditions and grid of a launch.
bool isUsedByCode(Value argument);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_ABI_H
