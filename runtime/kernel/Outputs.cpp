#include "runtime/kernel/Outputs.h"

#include "runtime/kernel/Call.h"
#include "runtime/kernel/Form.h"
#include "runtime/kernel/KernelState.h"
#include "runtime/support/PerThread.h"

namespace dspk::detail {
namespace {

struct Output {
  OutputInfo info;
  Dims strides;
};

struct KnownOutputs {
  ByForm<std::vector<Output>> outputs;
  /// Kept for its capacity.
  Form form;
};

} // namespace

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

static std::vector<Output> planOutputs(Stream &stream, const Kernel &kernel,
                                       Arguments given, Call::Outputs which) {
  std::vector<Output> outputs;
  for (OutputInfo &info : missingArrays(kernel, given, which))
    outputs.push_back({std::move(info)});
  // The last layout tried is row-major again.
  for (size_t fromLast = 0; fromLast <= kMaxRank && !outputs.empty();
       ++fromLast) {
    std::vector<Argument> all(given.begin(), given.end());
    for (auto &[info, strides] : outputs) {
      strides = stridesWithFastAxis(info.shape, fromLast);
      // Of an address, only the alignment matters, and the pool's is full.
      all.emplace_back(info.name, View(static_cast<void *>(nullptr), info.type,
                                       info.shape, strides, stream.device()));
    }
    if (std::ranges::any_of(kernel.eligibleVariants(stream.device(), all),
                            [](const VariantInfo *variant) {
                              return variant->layout != kGeneralLayout;
                            }))
      break;
  }
  return outputs;
}

NamedArrays allocateOutputs(Stream &stream, const Kernel &kernel,
                            Arguments given, const OutputOptions &options) {
  auto &known = perThread<KnownOutputs>();
  findForm(kernel, stream.device(), given, known.form);
  known.form.push_back(options.inouts);
  auto found = known.outputs.find(known.form);
  if (found == known.outputs.end()) {
    if (known.outputs.size() > kMaxForms)
      known.outputs.clear();
    std::vector<Output> outputs =
        planOutputs(stream, kernel, given,
                    options.inouts ? Call::Outputs::InOutOptional
                                   : Call::Outputs::Optional);
    found = known.outputs.emplace(known.form, std::move(outputs)).first;
  }
  NamedArrays arrays;
  for (const auto &[info, strides] : found->second) {
    Array array(stream, info.type, info.shape, strides);
    // A kernel need not write every element.
    if (std::ranges::count(options.filled, info.name) == 0)
      stream.zero(array);
    arrays.emplace(info.name, std::move(array));
  }
  return arrays;
}

} // namespace dspk::detail
