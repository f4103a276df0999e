#include "runtime/tuner/Audit.h"

#include "runtime/kernel/Fit.h"
#include "runtime/support/PerThread.h"
#include "runtime/tuner/Settings.h"

#include <atomic>

namespace dspk::detail {

static constinit std::atomic<Audit *> active = nullptr;

namespace {

/// The plans that the thread is inside.
struct Enclosing {
  std::string path;
};

} // namespace

Audit::Variant Audit::describe(const KernelState &kernel, size_t variant) {
  const VariantInfo &info = kernel.variants[variant];
  return {kernel.signature.name,
          fmt::format("#{} {} {} {}", variant, info.instance, info.target,
                      kernel.label(variant))};
}

Audit *Audit::current() { return active; }

Audit::~Audit() {
  if (active == this)
    endRound();
}

void Audit::beginRound() {
  if (Audit *none = nullptr; !active.compare_exchange_strong(none, this))
    reject("a round of an audit is open already");
  launched.clear();
}

bool Audit::endRound() {
  active = nullptr;
  invalidateChoices();
  bool advanced = false;
  for (const std::string &option : std::exchange(takenNow, {}))
    advanced |= !std::exchange(tried[option], true);
  return advanced && hasUntried("");
}

bool Audit::hasUntried(std::string_view prefix) const {
  for (auto option = tried.lower_bound(prefix);
       option != tried.end() && option->first.starts_with(prefix); ++option)
    if (!option->second)
      return true;
  return false;
}

size_t Audit::choose(std::span<const std::string> options) {
  std::lock_guard lock(mutex);
  for (const std::string &option : options)
    tried.try_emplace(option, false);
  auto found = std::ranges::find_if(
      options, [&](const std::string &option) { return hasUntried(option); });
  size_t index = found == options.end() ? 0 : found - options.begin();
  takenNow.insert(options[index]);
  return index;
}

void Audit::rank(const KernelState &kernel, std::vector<Fit> &fits) {
  if (fits.front().blocks == 0)
    return;
  std::vector<std::string> options;
  for (const Fit &fit : fits) {
    options.push_back(fmt::format("{}{}#{}/", perThread<Enclosing>().path,
                                  kernel.id, fit.variant));
    std::lock_guard lock(mutex);
    eligible.insert(describe(kernel, fit.variant));
  }
  options.resize(std::min(options.size(), depth));
  std::swap(fits.front(), fits[choose(options)]);
}

void Audit::noteLaunch(const KernelState &kernel, size_t variant) {
  std::lock_guard lock(mutex);
  launched.insert(describe(kernel, variant));
}

Audit::PlanScope::PlanScope(Audit &audit, const Problem &problem,
                            std::span<const Plan> plans)
    : outerLength(perThread<Enclosing>().path.size()) {
  std::string &path = perThread<Enclosing>().path;
  std::vector<std::string> options;
  for (const Plan &plan : plans)
    options.push_back(fmt::format("{}{}:{}/", path, problem.name, plan.name));
  chosen = audit.choose(options);
  path = options[chosen];
}

Audit::PlanScope::~PlanScope() {
  perThread<Enclosing>().path.resize(outerLength);
}

} // namespace dspk::detail
