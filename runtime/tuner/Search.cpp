#include "dspk/Search.h"

#include "dspk/Verify.h"
#include "runtime/device/DeviceState.h"
#include "runtime/support/Text.h"
#include "runtime/tuner/Race.h"
#include "runtime/tuner/VariantContest.h"

#include <set>

namespace dspk {

using namespace detail;

/// Random integers lie below this. It fits every type, and keeps one that is
/// used as a count or an index harmless.
static constexpr int kIntegerBound = 100;

namespace {

class Search {
public:
  Search(const Kernel &unbound, Device device, const SearchOptions &options)
      : handle(bindInstance(unbound, options.instance)),
        kernel(stateOf(handle)),
        instance(kernel.signature.instances[*Internals::boundInstance(handle)]),
        stream(device), options(options) {}

  std::vector<Measurement> run() {
    if (!(options.budgetSeconds > 0))
      reject("the budget must be a positive number of seconds");
    Budget budget(options.budgetSeconds);
    findEntrants();
    makeArguments();
    Call call(handle, arguments);
    std::vector<Fit> fits = fitEntrants(call);
    race(call, fits, budget);

    std::vector<Measurement> ranked;
    for (auto &[variant, measurement] : entrants)
      ranked.push_back(std::move(measurement));
    std::ranges::sort(ranked, {}, [](const Measurement &measurement) {
      return std::tuple(measurement.outcome, measurement.seconds,
                        measurement.variant->index);
    });
    return ranked;
  }

private:
  static Kernel bindInstance(const Kernel &kernel, const std::string &name) {
    const std::vector<InstanceInfo> &instances = kernel.signature().instances;
    auto found = std::ranges::find(instances, name, &InstanceInfo::name);
    if (found == instances.end() && (!name.empty() || instances.size() > 1))
      reject("'{}' is not an instance; choose one of: {}", name,
             join(instances, &InstanceInfo::name, "; "));
    return kernel.withInstance(name.empty() ? instances.front().name : name);
  }

  void findEntrants() {
    std::set<std::string_view> layouts;
    for (const VariantInfo &info : kernel.variants) {
      if (info.instance != instance.name ||
          !stream.device().supports(info.target))
        continue;
      layouts.insert(info.layout);
      if (info.layout == options.layout)
        entrants[info.index] = {&info, Outcome::Skipped, 0,
                                "the search ended first"};
    }
    if (entrants.empty())
      reject("there is no variant of layout '{}' for {}; the pack has [{}]",
             options.layout, stream.device().name(), join(layouts));
  }

  /// Sizes for the arrays' shapes. Only those that the options give or the
  /// layout fixes are passed on, so that variants keep their own tunables.
  Sizes readSizes(const schema::Variant &model) {
    namedSizes = options.sizes;
    if (model.fixed_sizes())
      for (const schema::FixedSize *fixed : *model.fixed_sizes())
        if (const SizeInfo &info = kernel.signature.sizes[fixed->size()];
            info.kind != SizeKind::Tunable)
          namedSizes.try_emplace(info.name, fixed->value());

    Sizes sizes;
    for (const SizeInfo &info : kernel.signature.sizes) {
      auto found = namedSizes.find(info.name);
      sizes.push_back(found != namedSizes.end() ? found->second
                                                : info.defaultValue);
      if (!sizes.back() && info.kind == SizeKind::Tunable)
        sizes.back() = info.candidates.front();
      if (!sizes.back())
        reject("the size {} is missing", info.name);
    }
    for (const auto &[name, value] : namedSizes)
      arguments.emplace_back(name, value);
    return sizes;
  }

  void makeArguments() {
    const std::vector<ArgumentInfo> &infos = kernel.signature.arguments;
    for (const auto &[name, value] : options.values)
      if (std::ranges::none_of(infos, [key = name](const ArgumentInfo &info) {
            return info.name == key && info.access == Access::Value;
          }))
        reject("there is no by-value argument '{}'", name);

    const schema::Variant &model = *kernel.compiled[entrants.begin()->first];
    Sizes sizes = readSizes(model);
    std::mt19937_64 random(options.seed);
    for (size_t i = 0; i < infos.size(); ++i) {
      const ArgumentInfo &info = infos[i];
      ElementType type = instance.types[i];
      if (info.access == Access::Value) {
        auto given = options.values.find(info.name);
        arguments.push_back(namedValue(info.name,
                                       given != options.values.end()
                                           ? given->second
                                           : info.defaultValue.value_or(1),
                                       type));
        continue;
      }
      Dims shape;
      for (size_t axis = 0; axis < info.shape.size(); ++axis) {
        shape.push_back(evaluate(kernel.lengthOf(i, axis), sizes).value_or(0));
        if (shape[axis] < (info.access == Access::In ? 0 : 1))
          reject("these sizes leave {} empty along {}", info.name,
                 info.shape[axis]);
      }
      verify::Placement dense;
      if (int axis = model.layouts()->Get(i)->unit_axis(); axis >= 0)
        dense.unitAxis = axis;
      const View &array =
          arrays.emplace_back(Device::cpu().defaultStream(), type, shape,
                              verify::layOut(shape, dense).strides);
      if (info.access != Access::Out)
        verify::randomize(array, random, kIntegerBound);
      arguments.emplace_back(array);
    }
  }

  /// The reference, then the entrants that fit, by estimate.
  std::vector<Fit> fitEntrants(const Call &call) {
    const DeviceState &device = stateOf(stream.device());
    for (auto &[variant, measurement] : entrants)
      if (auto result = fitVariant(call, device, variant);
          std::holds_alternative<std::string>(result))
        measurement.note = std::get<std::string>(result);

    std::vector<Fit> all = fitVariants(call, device);
    auto general = std::ranges::find_if(
        all, [&](const Fit &fit) { return kernel.isGeneral(fit.variant); });
    if (general == all.end())
      fail(ErrorCode::Unsupported,
           "no general variant can run these sizes on {}, so "
           "nothing could be checked",
           device.info.name);
    std::vector<Fit> fits = {*general};
    for (const Fit &fit : all)
      if (entrants.contains(fit.variant) && fit.variant != general->variant)
        fits.push_back(fit);
    return fits;
  }

  void race(const Call &call, std::span<const Fit> fits, const Budget &budget) {
    VariantContest contest(handle, call, stream, fits);
    Trial trial(stream, contest.operands, contest.samples().front());
    if (!stream.device().isCpu() && !stream.device().info().software)
      trial.flushCacheBetweenRuns();
    Race race(contest, stream, trial, /*level=*/0, budget);
    auto report = [&](size_t candidate) -> const Measurement * {
      auto entrant = entrants.find(fits[candidate].variant);
      if (entrant == entrants.end())
        return nullptr;
      const Timing &timing = race.timings.at(candidate);
      return &(entrant->second = {entrant->second.variant, timing.outcome,
                                  timing.seconds, timing.note});
    };

    size_t total = fits.size() - !entrants.contains(fits.front().variant);
    for (size_t candidate = 0, done = 0; candidate < fits.size(); ++candidate) {
      if (done != 0 && !race.canAdmitMore())
        break;
      const Timing &timing = race.admit(candidate);
      if (!race.hasReference())
        fail(ErrorCode::DeviceFailure, "the general variant did not run: {}",
             timing.note);
      const Measurement *latest = report(candidate);
      if (!latest)
        race.retire(candidate);
      else if (++done;
               options.progress && !options.progress(*latest, done, total))
        break;
    }
    race.runRounds();
    for (const auto &[candidate, timing] : race.timings)
      report(candidate);
  }

  Kernel handle;
  const KernelState &kernel;
  const InstanceInfo &instance;
  Stream stream;
  const SearchOptions &options;

  /// By variant.
  std::map<size_t, Measurement> entrants;
  /// The arguments refer to their names.
  decltype(options.sizes) namedSizes;
  std::vector<Array> arrays;
  /// On the CPU; the trial copies them to the device.
  std::vector<Argument> arguments;
};

} // namespace

std::vector<Measurement> searchVariants(const Kernel &kernel, Device device,
                                        const SearchOptions &options) {
  return blaming(kernel.name(),
                 [&] { return Search(kernel, device, options).run(); });
}

} // namespace dspk
