#include "runtime/tuner/VariantContest.h"

#include "runtime/device/DeviceState.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Text.h"
#include "runtime/tuner/Tuner.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace dspk::detail {

/// How many times shorter an axis may get when one size is halved. More reaches
/// smaller samples, which say less about the whole.
static constexpr int64_t kMostShrinkage = 4;

/// A shorter size is halved first if that distorts the sample this much less.
/// Nearer 1 follows the compiler's estimates, rough as they are, more closely.
static constexpr double kDistortionMargin = 1.05;

/// Sizes up to this may be those of a table of indices, or of what it indexes.
/// More protect longer tables, and leave samples larger.
static constexpr int64_t kLargestTable = 1 << 16;

/// A launch of fewer cycles by the compiler's model is brief. More spares more
/// launches their timing, and leaves more time out of the accounts.
static constexpr double kBriefCycles = 1e6;

static double estimateWork(const schema::Variant &variant, const Sizes &sizes) {
  auto valueOf = [&](const schema::Expr *expr) {
    return static_cast<double>(
        std::max<int64_t>(expr ? evaluate(*expr, sizes).value_or(1) : 1, 1));
  };
  return valueOf(variant.blocks()) * valueOf(variant.block_cycles());
}

VariantContest::VariantContest(const Kernel &handle, const Call &call,
                               Stream &stream, std::span<const Fit> fits)
    : handle(handle), call(call), stream(stream), fits(fits),
      levels{fits.front().sizes} {
  const KernelState &kernel = call.kernel;
  std::vector<std::string> traits;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (const View *array = call.array(i)) {
      const ArgumentInfo &info = kernel.signature.arguments[i];
      operands.push_back({*array, info.access});
      operandNames.push_back(info.name);
      traits.push_back(fmt::format("{}:{}", info.name, describeLayout(*array)));
    }
  }
  for (size_t i = 0; i < call.sizes.size(); ++i)
    if (call.sizes[i])
      traits.push_back(fmt::format("{}~{}", kernel.signature.sizes[i].name,
                                   bucketOf(*call.sizes[i])));
  problem = fmt::format("{}({})", kernel.signature.name, join(traits, {}, " "));

  isBrief = fits.front().cycles < kBriefCycles;

  for (const Fit &fit : fits) {
    references.push_back(candidates.size());
    candidates.push_back(
        {kernel.label(fit.variant), kernel.variants[fit.variant].codeHash});
  }
  // The general variant is the one that the compiler transformed least.
  std::ranges::sort(references, {}, [&](size_t i) {
    return std::pair(!kernel.isGeneral(fits[i].variant), i);
  });
  referenceRatio =
      fits[references.front()].cycles / std::max(fits.front().cycles, 1.0);
}

Sample VariantContest::shapesFor(const Sizes &sizes) const {
  Sample shapes;
  for (size_t i = 0; i < call.argumentCount(); ++i)
    if (call.array(i))
      shapes.push_back(call.shapeOf(i, sizes));
  return shapes;
}

std::optional<Sizes> VariantContest::shrink(const Sizes &sizes) const {
  auto suitsEveryVariant = [&](size_t size, const Sizes &smaller) {
    return std::ranges::all_of(fits, [&](const Fit &fit) {
      const schema::Variant &variant = *call.kernel.compiled[fit.variant];
      for (const schema::FixedSize *fixed : itemsOf(variant.fixed_sizes()))
        if (fixed->size() == size)
          return false;
      for (const schema::Expr *condition : itemsOf(variant.conditions()))
        if (evaluate(*condition, smaller) < 0 &&
            evaluate(*condition, sizes) >= 0)
          return false;
      return true;
    });
  };
  // No axis may grow past the data there is to copy, or collapse, as a
  // filter's output does when the signal gets as short as the taps.
  auto isCorner = [before = shapesFor(sizes)](const Sample &after) {
    for (size_t i = 0; i < after.size(); ++i)
      for (size_t axis = 0; axis < after[i].size(); ++axis)
        if (after[i][axis] > before[i][axis] ||
            after[i][axis] * kMostShrinkage < before[i][axis])
          return false;
    return after != before;
  };

  // How unevenly the compiler expects the variants' work to shrink: a short
  // axis wastes the tiles of some, and so would change which one wins.
  auto getDistortion = [&](const Sizes &smaller) {
    double least = INFINITY, most = 0;
    for (const Fit &fit : fits) {
      const schema::Variant &variant = *call.kernel.compiled[fit.variant];
      double share = estimateWork(variant, smaller) /
                     estimateWork(variant, levels.front());
      least = std::min(least, share);
      most = std::max(most, share);
    }
    return most / least;
  };

  // An array of indices is right only for the sizes that it was made for. Cut
  // short, it may leave scratch unwritten, and sound variants would then
  // differ.
  bool takesIndices = std::ranges::any_of(operands, [](const Operand &operand) {
    ElementType type = operand.array.type();
    return operand.access == Access::In &&
           (type == ElementType::I32 || type == ElementType::I64);
  });
  auto mayIndex = [&](size_t size) {
    const schema::Expr &blocks =
        *call.kernel.compiled[fits[references.front()].variant]->blocks();
    return takesIndices && *levels.front()[size] <= kLargestTable &&
           std::ranges::none_of(
               *blocks.postfix(), [&](const schema::Token *token) {
                 return token->opcode() == schema::Opcode::Size &&
                        std::cmp_equal(token->value(), size);
               });
  };

  // Among equals, the longest size says least about which schedule wins.
  std::vector<size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater<>(),
                    [&](size_t i) { return std::pair(*sizes[i], i); });
  std::optional<Sizes> best;
  for (size_t i : order) {
    if (call.kernel.signature.sizes[i].kind != SizeKind::Shape || mayIndex(i))
      continue;
    Sizes smaller = sizes;
    smaller[i] = halve(*sizes[i]);
    if (suitsEveryVariant(i, smaller) && isCorner(shapesFor(smaller)) &&
        (!best ||
         getDistortion(smaller) * kDistortionMargin < getDistortion(*best)))
      best = smaller;
  }
  return best;
}

std::vector<Sample> VariantContest::samples() {
  while (std::optional<Sizes> smaller = shrink(levels.back()))
    levels.push_back(std::move(*smaller));
  std::vector<Sample> shapes;
  for (const Sizes &sizes : levels)
    shapes.push_back(shapesFor(sizes));
  return shapes;
}

Runner VariantContest::bind(size_t candidate, size_t level,
                            std::span<const View> arrays) {
  const Signature &signature = call.kernel.signature;
  std::vector<Argument> arguments(arrays.begin(), arrays.end());
  for (size_t i = 0; i < call.argumentCount(); ++i)
    if (call.given[i] && !call.array(i))
      arguments.push_back(*call.given[i]);
  for (size_t i = 0; i < signature.sizes.size(); ++i) {
    const Sizes &source = signature.sizes[i].kind == SizeKind::Tunable
                              ? fits[candidate].sizes
                              : levels[level];
    arguments.emplace_back(signature.sizes[i].name, *source[i]);
  }

  StreamState &queue = stateOf(stream);
  size_t variant = fits[candidate].variant;
  Call sampled(handle, arguments);
  auto result = fitVariant(sampled, queue.device, variant);
  const Fit *fit = std::get_if<Fit>(&result);
  if (!fit || fit->blocks == 0)
    return nullptr;
  return
      [&stream = stream, program = &call.kernel.program(queue.device, variant),
       parameters = encodeParameters(sampled, *fit), dispatch = fit->dispatch] {
        dispatch.submit(stream, program, parameters);
      };
}

std::shared_ptr<Account> rankByTuning(const Kernel &handle, const Call &call,
                                      Stream &stream, std::vector<Fit> &fits) {
  // Code for an older target competes only if it is all that a layout has.
  std::map<std::string_view, int> bestRank;
  auto layoutOf = [&](const Fit &fit) -> std::string_view {
    return call.kernel.variants[fit.variant].layout;
  };
  for (const Fit &fit : fits)
    bestRank.try_emplace(layoutOf(fit), fit.targetRank);
  std::erase_if(fits, [&](const Fit &fit) {
    return fit.targetRank < bestRank[layoutOf(fit)];
  });

  if (fits.size() == 1 || fits.front().blocks == 0) {
    log(LogLevel::Info, "{} on {}: chose {}, with nothing to tune",
        call.kernel.signature.name, stream.device().name(),
        call.kernel.label(fits.front().variant));
    return nullptr;
  }
  VariantContest contest(handle, call, stream, fits);
  auto [order, account] = rankCandidates(contest, stream);
  std::vector<Fit> ranked;
  for (size_t candidate : order)
    ranked.push_back(std::move(fits[candidate]));
  fits = std::move(ranked);
  return account;
}

} // namespace dspk::detail
