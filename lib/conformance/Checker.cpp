#include "lib/conformance/Checker.h"

#include "dspk/Error.h"
#include "runtime/device/DeviceState.h"
#include "runtime/kernel/KernelState.h"
#include "runtime/support/Internals.h"

#include <fmt/core.h>

namespace dspk::conformance {
namespace {

/// A case's arrays on the device.
struct Call {
  Call(Stream &stream, const Case &test, Placement placement)
      : arguments(test.numbers) {
    for (const Case::Input &input : test.inputs) {
      inputs.push_back(place(stream, input.data, input.timeAxis, placement));
      store(input.data, inputs.back());
      arguments.emplace_back(input.name, inputs.back().view().readOnly());
    }
    for (const Case::Output &output : test.outputs) {
      outputs.push_back(
          place(stream, output.expected.result, output.timeAxis, placement));
      arguments.emplace_back(output.name, outputs.back().view());
      isEmpty &= outputs.back().view().empty();
    }
  }

  std::vector<verify::PlacedArray> inputs, outputs;
  std::vector<Argument> arguments;
  bool isEmpty = true;
};

/// One variant's progress through the cases.
struct Trial {
  const VariantInfo *variant;
  /// Launches that had something to compute.
  size_t runs = 0;
  std::optional<std::string> fault;
};

/// Describes what is wrong with the outputs of one launch, if anything is.
std::optional<std::string> findFault(Stream &stream, const Kernel &variant,
                                     const Case &test, Call &call) {
  try {
    variant.launch(stream, call.arguments);
  } catch (const Error &error) {
    return error.what();
  }
  std::optional<std::string> fault;
  for (size_t index = 0; index < test.outputs.size(); ++index) {
    const Case::Output &output = test.outputs[index];
    if (auto mismatch = checkAndReset(call.outputs[index], output.expected))
      fault = output.name + *mismatch;
  }
  return fault;
}

/// Empty unless the device cannot run the variant on even the smallest problem.
std::string whyUnfit(Device device, const Kernel &kernel, size_t variant) {
  return detail::stateOf(device).driver().whyUnfit(
      detail::stateOf(kernel).requirements(variant), /*iterations=*/1);
}

void summarize(Device device, const Kernel &kernel, const Trial &trial,
               Report &report) {
  const VariantInfo &variant = *trial.variant;
  std::string name =
      fmt::format("{} {} {} {} '{}'", kernel.name(), variant.instance,
                  variant.target, variant.layout, variant.schedule);
  report.launches += trial.runs;
  if (trial.fault)
    report.failures.push_back(fmt::format("{} with {}", name, *trial.fault));
  else if (trial.runs != 0)
    ++report.passed;
  else if (auto why = whyUnfit(device, kernel, variant.index); !why.empty())
    report.unfit.push_back(fmt::format("{}: {}", name, why));
  else
    report.failures.push_back(name + " is eligible for no case");
}

} // namespace

std::vector<const VariantInfo *>
variantsFor(Device device, const Kernel &kernel, const InstanceInfo &instance) {
  std::vector<const VariantInfo *> variants;
  for (const VariantInfo &variant : kernel.variants())
    if (variant.instance == instance.name && device.supports(variant.target))
      variants.push_back(&variant);
  return variants;
}

Report checkVariants(Device device, const Kernel &kernel,
                     const InstanceInfo &instance,
                     std::span<const VariantInfo *const> variants,
                     Coverage coverage,
                     const std::vector<Placement> &placements) {
  Stream stream(device);
  std::vector<Trial> trials;
  for (const VariantInfo *variant : variants)
    trials.push_back({variant});

  std::optional<std::string> unserved;
  generateCases(kernel.name(), instance, coverage, [&](const Case &test) {
    for (Placement placement : placements) {
      Call call(stream, test, placement);
      std::string name = fmt::format("{}, {}", test.name, toString(placement));
      std::vector eligible = kernel.eligibleVariants(device, call.arguments);
      if (eligible.empty() && !unserved)
        unserved = fmt::format("{} {}: no variant takes {}", kernel.name(),
                               instance.name, name);
      for (Trial &trial : trials) {
        if (trial.fault || !std::ranges::count(eligible, trial.variant))
          continue;
        trial.runs += call.isEmpty ? 0 : 1;
        Kernel variant = kernel.withVariant(trial.variant->index);
        if (auto fault = findFault(stream, variant, test, call))
          trial.fault = fmt::format("{}: {}", name, *fault);
      }
    }
  });

  Report report;
  for (const Trial &trial : trials)
    summarize(device, kernel, trial, report);
  // A device that runs an instance at all must run it on any arrays.
  if (unserved && report.launches != 0)
    report.failures.push_back(*unserved);
  return report;
}

} // namespace dspk::conformance
