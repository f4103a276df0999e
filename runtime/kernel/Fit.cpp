#include "runtime/kernel/Fit.h"

#include "runtime/device/DeviceState.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Text.h"

#include <cmath>
#include <cstring>
#include <set>

namespace dspk::detail {

/// The stride that code is given. One that is never stepped along could be any
/// number, so it becomes one that meets every promise.
static int64_t strideOf(const View &array, size_t axis,
                        const schema::Layout &layout) {
  if (array.shape()[axis] > 1 && !array.empty())
    return array.strides()[axis];
  return static_cast<int>(axis) == layout.unit_axis();
}

static std::string whyLayoutDiffers(const View &array,
                                    const schema::Layout &layout,
                                    std::string_view name) {
  if (array.empty())
    return "";
  uint64_t offsets = addressOf(array);
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    int64_t stride = strideOf(array, axis, layout);
    if (static_cast<int>(axis) != layout.unit_axis())
      offsets |= stride * sizeOf(array.type());
    else if (stride != 1)
      return fmt::format(
          "it needs stride 1 along axis {} of {}, whose strides are {}", axis,
          name, toString(array.strides()));
  }
  if (layout.alignment() > 1 && offsets % layout.alignment() != 0)
    return fmt::format("it needs {} and its rows aligned to {} bytes", name,
                       layout.alignment());
  return "";
}

/// Its negation must fit too.
static bool fitsIn32Bits(int64_t number) {
  return number >= -INT32_MAX && number <= INT32_MAX;
}

static int64_t indexParameter(const Call &call, const Fit &fit,
                              const schema::Parameter &parameter) {
  size_t index = parameter.index();
  if (parameter.kind() == schema::ParameterKind::Size)
    return *fit.sizes[index];
  if (parameter.kind() == schema::ParameterKind::Stride)
    return strideOf(*call.array(index), parameter.axis(),
                    *call.kernel.compiled[fit.variant]->layouts()->Get(index));
  return 0;
}

static bool indicesFit(const Call &call, const Fit &fit) {
  const schema::Variant &variant = *call.kernel.compiled[fit.variant];
  for (const schema::Parameter *parameter : *variant.parameters()) {
    bool isFirstBlock = parameter->kind() == schema::ParameterKind::FirstBlock;
    if (parameter->bytes() == sizeof(int32_t) &&
        !fitsIn32Bits(isFirstBlock ? fit.blocks
                                   : indexParameter(call, fit, *parameter)))
      return false;
  }
  if (variant.index_bits() == 64)
    return true;

  for (size_t i = 0; i < call.argumentCount(); ++i) {
    const View *array = call.array(i);
    if (array && !(fitsIn32Bits(extentOf(*array).begin) &&
                   fitsIn32Bits(extentOf(*array).end - 1) &&
                   std::ranges::all_of(array->shape(), fitsIn32Bits)))
      return false;
  }
  return fitsIn32Bits(fit.blocks) &&
         std::ranges::all_of(fit.sizes,
                             [](auto size) { return fitsIn32Bits(*size); });
}

static double estimateCycles(const schema::Variant &variant, const Fit &fit,
                             unsigned units) {
  auto cycles = [&](const schema::Expr *expr) -> double {
    return expr ? evaluate(*expr, fit.sizes).value_or(INT64_MAX) : 0;
  };
  int64_t atOnce = std::min<int64_t>(units, fit.dispatch.countWorkers());
  double waves = std::ceil(static_cast<double>(fit.blocks) /
                           static_cast<double>(std::max<int64_t>(atOnce, 1)));
  return std::max(waves * cycles(variant.block_cycles()),
                  cycles(variant.latency_cycles()));
}

std::variant<Sizes, std::string> sizesFor(const Call &call, size_t variant) {
  Sizes sizes = call.sizes;
  for (const schema::FixedSize *fixed :
       itemsOf(call.kernel.compiled[variant]->fixed_sizes())) {
    std::optional<int64_t> &size = sizes[fixed->size()];
    if (size && *size != fixed->value())
      return fmt::format("it needs {} = {}, not {}",
                         call.kernel.signature.sizes[fixed->size()].name,
                         fixed->value(), *size);
    size = fixed->value();
  }
  if (std::string reason = call.completeSizes(sizes); !reason.empty())
    return reason;
  return sizes;
}

std::variant<Fit, std::string>
fitVariant(const Call &call, const DeviceState &device, size_t index) {
  const KernelState &kernel = call.kernel;
  const schema::Variant &variant = *kernel.compiled[index];
  Fit fit{.variant = index,
          .targetRank =
              device.driver().rankTarget(kernel.variants[index].target)};
  if (fit.targetRank <= 0)
    return fmt::format("it is compiled for {}", kernel.variants[index].target);

  for (size_t i = 0; i < call.argumentCount(); ++i)
    if (const View *array = call.array(i))
      if (std::string reason =
              whyLayoutDiffers(*array, *variant.layouts()->Get(i),
                               kernel.signature.arguments[i].name);
          !reason.empty())
        return reason;

  auto sizes = sizesFor(call, index);
  if (auto *reason = std::get_if<std::string>(&sizes))
    return *reason;
  fit.sizes = std::get<Sizes>(std::move(sizes));
  std::optional<int64_t> blocks = evaluate(*variant.blocks(), fit.sizes);
  fit.blocks = std::max<int64_t>(blocks.value_or(0), 0);
  // Before the conditions, which would name the same fault less plainly.
  auto dispatch = Dispatch::plan(variant, fit.sizes, fit.blocks, device.info);
  if (auto *reason = std::get_if<std::string>(&dispatch))
    return fmt::format("{}, with {}", *reason, call.describe(fit.sizes));
  fit.dispatch = std::get<Dispatch>(std::move(dispatch));
  for (const schema::Expr *condition : itemsOf(variant.conditions()))
    if (evaluate(*condition, fit.sizes).value_or(-1) < 0)
      return fmt::format("it needs {} >= 0, but {}",
                         print(*condition, kernel.definition),
                         call.describe(fit.sizes));

  if (!blocks)
    return "its number of blocks overflows; split the problem";
  if (!indicesFit(call, fit))
    return "its 32-bit indices cannot reach all of this problem; split the "
           "problem";

  std::optional<int64_t> iterations;
  if (variant.iterations())
    iterations = evaluate(*variant.iterations(), fit.sizes).value_or(INT64_MAX);
  if (std::string reason =
          device.driver().whyUnfit(kernel.requirements(index), iterations);
      !reason.empty())
    return reason;

  fit.cycles = estimateCycles(variant, fit, device.info.units);
  fit.work = estimateCycles(variant, fit, 1);
  return fit;
}

std::vector<Fit> fitVariants(const Call &call, const DeviceState &device) {
  const KernelState &kernel = call.kernel;
  std::vector<Fit> fits;
  std::set<std::string> reasons;
  std::set<std::string_view> otherTargets;
  for (const VariantInfo &info : kernel.variants) {
    if (info.instance != call.instance->name ||
        call.boundVariant.value_or(info.index) != info.index)
      continue;
    if (device.driver().rankTarget(info.target) <= 0) {
      otherTargets.insert(info.target);
      continue;
    }
    auto result = fitVariant(call, device, info.index);
    if (auto *fit = std::get_if<Fit>(&result)) {
      fits.push_back(std::move(*fit));
      continue;
    }
    const std::string &reason = std::get<std::string>(result);
    log(LogLevel::Debug, "{}: {} is ineligible: {}", kernel.signature.name,
        kernel.label(info.index), reason);
    reasons.insert(fmt::format("{}: {}", info.layout, reason));
  }

  if (fits.empty() && reasons.empty())
    fail(ErrorCode::Unsupported,
         "there is no {} code for {}, only for [{}]; compile it with --target "
         "{}",
         call.instance->name, device.info.name, join(otherTargets),
         device.info.target);
  if (fits.empty())
    fail(ErrorCode::Unsupported, "{} on {} ({})",
         call.boundVariant ? fmt::format("variant {} cannot run this call",
                                         *call.boundVariant)
                           : "no variant can run this call",
         device.info.name, join(reasons, {}, "; "));

  std::ranges::sort(fits, {}, [&](const Fit &fit) {
    // The estimates do not see where scratch lies.
    bool isGeneral = kernel.isGeneral(fit.variant);
    return std::tuple(isGeneral, -fit.targetRank,
                      isGeneral && fit.dispatch.hasWorkspace(), fit.cycles,
                      fit.variant);
  });
  return fits;
}

std::vector<std::byte> encodeParameters(const Call &call, const Fit &fit) {
  const schema::Variant &variant = *call.kernel.compiled[fit.variant];
  std::vector<std::byte> block(variant.parameter_bytes());
  for (const schema::Parameter *parameter : *variant.parameters()) {
    std::byte *field = block.data() + parameter->offset();
    size_t index = parameter->index();
    if (parameter->kind() == schema::ParameterKind::Value) {
      const ArgumentInfo &info = call.kernel.signature.arguments[index];
      Argument argument =
          call.given[index]
              ? *call.given[index]
              : namedValue(info.name, *info.defaultValue, call.typeOf(index));
      encodeValue(argument.value(), call.typeOf(index), info.name, field);
      continue;
    }
    // Little-endian, so a narrow field takes the first bytes.
    uint64_t number = parameter->kind() == schema::ParameterKind::Address
                          ? addressOf(*call.array(index))
                          : indexParameter(call, fit, *parameter);
    std::memcpy(field, &number, parameter->bytes());
  }
  return block;
}

} // namespace dspk::detail
