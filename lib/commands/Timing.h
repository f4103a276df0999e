// dspk run --time: a launch's time, against what the device can do.

#ifndef DSPK_LIB_COMMANDS_TIMING_H
#define DSPK_LIB_COMMANDS_TIMING_H

#include "dspk/Kernel.h"
#include "runtime/kernel/Outputs.h"

namespace dspk::cli {

/// Times `variant` on copies of `arrays`, and prints its share of the roofline.
/// The roofs are measured now and in the same way: a copy that moves as many
/// bytes and, if the launch's `flops` are given, a matrix product.
void reportTime(Stream &stream, const Kernel &kernel,
                const VariantInfo &variant, const detail::NamedArrays &arrays,
                std::span<const Argument> numbers, std::optional<double> flops);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_TIMING_H
