// Random values for a kernel's arguments.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_INPUTS_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_INPUTS_H

#include "tools/dspk-compile/check/Memory.h"
#include "tools/dspk-compile/check/Random.h"

namespace dspk::compiler {

/// Arguments for these sizes: nothing in `out` arrays, and in the rest their
/// defaults or small random numbers.
Launch drawArguments(KernelOp kernel, ArrayRef<Word> sizes, Random &random);

/// Fills `words` as `draw` says, given its bounds. False if too few values lie
/// between them.
bool drawNumbers(DrawOp draw, int64_t low, int64_t high,
                 MutableArrayRef<Word> words, Random &random);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_INPUTS_H
