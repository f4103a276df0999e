// A kernel's queries. Launch.cpp has the launch.

#include "dspk/Kernel.h"

#include "runtime/device/DeviceState.h"
#include "runtime/kernel/Fit.h"
#include "runtime/support/Text.h"

namespace dspk {

using namespace detail;

std::string toString(const Signature &signature) {
  constexpr std::string_view kAccessNames[] = {"in", "out", "inout"};
  std::vector<std::string> parts;
  auto addNumber = [&](const auto &info) {
    parts.push_back(info.defaultValue
                        ? fmt::format("{} = {}", info.name, *info.defaultValue)
                        : info.name);
  };
  for (const ArgumentInfo &info : signature.arguments) {
    if (info.access == Access::Value)
      addNumber(info);
    else
      parts.push_back(fmt::format(
          "{}: {} [{}]", info.name,
          kAccessNames[static_cast<size_t>(info.access)], join(info.shape)));
  }
  for (const SizeInfo &info : signature.sizes)
    if (info.kind == SizeKind::Parameter)
      addNumber(info);
  return fmt::format("{}({})", signature.name, join(parts));
}

const Signature &Kernel::signature() const { return state->signature; }
std::span<const VariantInfo> Kernel::variants() const {
  return state->variants;
}

/// The call's sizes, with tunables that some variant has: the defaults if it
/// can, since a shape that holds a tunable then decides it for the launch.
static Sizes settleSizes(const Call &call) {
  Sizes preferred = call.sizes;
  std::string reason = call.completeSizes(preferred);
  std::optional<Sizes> fallback;
  for (const VariantInfo &info : call.kernel.variants) {
    if (info.instance != call.instance->name ||
        call.boundVariant.value_or(info.index) != info.index)
      continue;
    auto result = sizesFor(call, info.index);
    const Sizes *sizes = std::get_if<Sizes>(&result);
    if (sizes && *sizes == preferred)
      return preferred;
    if (sizes && !fallback)
      fallback = *sizes;
  }
  if (!fallback && !reason.empty())
    reject("{}", reason);
  return fallback.value_or(preferred);
}

std::vector<OutputInfo> detail::missingArrays(const Kernel &kernel,
                                              Arguments arguments,
                                              Call::Outputs which) {
  return blaming(kernel.name(), [&] {
    Call call(kernel, arguments, which);
    Sizes sizes = std::ranges::count(call.sizes, std::optional<int64_t>())
                      ? settleSizes(call)
                      : call.sizes;
    std::vector<OutputInfo> missing;
    for (size_t i = 0; i < call.argumentCount(); ++i)
      if (const ArgumentInfo &info = kernel.signature().arguments[i];
          info.access != Access::Value && !call.given[i])
        missing.push_back({info.name, call.typeOf(i), call.shapeOf(i, sizes)});
    return missing;
  });
}

std::vector<OutputInfo> Kernel::outputs(Arguments arguments) const {
  return missingArrays(*this, arguments, Call::Outputs::Optional);
}

std::vector<const VariantInfo *>
Kernel::eligibleVariants(Device device, Arguments arguments) const {
  return blaming(name(), [&] {
    Call call(*this, arguments);
    std::vector<const VariantInfo *> eligible;
    try {
      for (const Fit &fit : fitVariants(call, stateOf(device)))
        eligible.push_back(&state->variants[fit.variant]);
    } catch (const Error &error) {
      if (error.code() != ErrorCode::Unsupported)
        throw;
    }
    return eligible;
  });
}

Kernel Kernel::withVariant(size_t index) const {
  if (index >= state->variants.size())
    reject("{}: there is no variant {}; it has {}", name(), index,
           state->variants.size());
  Kernel bound = withInstance(state->variants[index].instance);
  bound.boundVariant = index;
  return bound;
}

Kernel Kernel::withInstance(std::string_view instance) const {
  const std::vector<InstanceInfo> &instances = signature().instances;
  auto found = std::ranges::find(instances, instance, &InstanceInfo::name);
  if (found == instances.end())
    reject("{}: there is no instance '{}'; it has: {}", name(), instance,
           join(instances, &InstanceInfo::name, "; "));
  Kernel bound(state);
  bound.boundInstance = found - instances.begin();
  if (bound.boundInstance == boundInstance)
    bound.boundVariant = boundVariant;
  return bound;
}

} // namespace dspk
