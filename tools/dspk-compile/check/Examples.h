// Turns a `dspk.example` into a launch, and compares what it expects.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_EXAMPLES_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_EXAMPLES_H

#include "tools/dspk-compile/check/Memory.h"
#include "tools/dspk-compile/check/Sizes.h"

namespace dspk::compiler {

/// Nothing if the types of `kernel` cannot hold the example's numbers, or if
/// its shapes break `rules`.
std::optional<Launch> readExample(ExampleOp example, KernelOp kernel,
                                  SizeRules rules, Random &random);

/// Throws a Fault unless `results` are as `example` expects.
void compareWithExample(ExampleOp example, KernelOp kernel,
                        const Launch &results);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_EXAMPLES_H
