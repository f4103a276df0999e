#include "runtime/kernel/Outputs.h"

#include "runtime/kernel/KernelState.h"

namespace dspk::detail {

/// Dense strides, with the axis that is `fromLast` before the last made
/// fastest.
static Dims stridesWithFastAxis(const Dims &shape, size_t fromLast) {
  if (fromLast >= shape.size())
    return {};
  size_t last = shape.size() - 1;
  Dims swapped = shape;
  std::swap(swapped[last - fromLast], swapped[last]);
  Dims strides = rowMajorStrides(swapped);
  std::swap(strides[last - fromLast], strides[last]);
  return strides;
}

NamedArrays allocateOutputs(Stream &stream, const Kernel &kernel,
                            Arguments given) {
  std::vector<OutputInfo> outputs = kernel.outputs(given);
  NamedArrays arrays;
  // The last layout tried is row-major again.
  for (size_t fromLast = 0; fromLast <= kMaxRank && !outputs.empty();
       ++fromLast) {
    arrays.clear();
    std::vector<Argument> all(given.begin(), given.end());
    for (const auto &[name, type, shape] : outputs) {
      arrays[name] =
          Array(stream, type, shape, stridesWithFastAxis(shape, fromLast));
      all.emplace_back(name, arrays[name].view());
    }
    if (std::ranges::any_of(kernel.eligibleVariants(stream.device(), all),
                            [](const VariantInfo *variant) {
                              return variant->layout != kGeneralLayout;
                            }))
      break;
  }
  // A kernel need not write every element.
  for (const auto &[name, array] : arrays)
    stream.zero(array);
  return arrays;
}

} // namespace dspk::detail
