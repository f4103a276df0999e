#include "runtime/tuner/Tuner.h"

#include "runtime/device/DeviceState.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Text.h"
#include "runtime/tuner/Cache.h"
#include "runtime/tuner/Race.h"
#include "runtime/tuner/Settings.h"

#include <numeric>

namespace dspk::detail {

// The most that a sample's arrays hold. Larger is truer to a huge input, since
// it outgrows the caches and fills the device, but slower to copy and compare.
static constexpr int64_t kMaxGpuSampleBytes = 192 << 20;
static constexpr int64_t kMaxCpuSampleBytes = 64 << 20;

/// Pilot runs start from a sample of about this size. Larger saves a few, and
/// risks a long one on a kernel that computes much for each byte.
static constexpr int64_t kPilotBytes = 128 << 10;

/// A pilot's time is trusted for samples up to about this much larger. More
/// saves pilots, and errs further where time is not linear in size.
static constexpr double kPilotGrowth = 3;

/// The share of the budget that one run of the reference, usually the slowest
/// candidate, may take. More gives a larger sample and fewer rounds.
static constexpr double kReferenceShare = 0.1;

/// The share of a contest's budget for tuning the kernels inside its plans.
/// More judges plans on better variants, and leaves less for the judging.
static constexpr double kNestedShare = 0.5;

/// A skipped or failed candidate is tried again when the budget has grown this
/// much. Less would let nested budgets, which vary, stall again and again.
static constexpr double kRetryGrowth = 1.5;

/// The gain that a candidate needs over one that the estimate prefers. More
/// keeps noise from flipping a choice, and forgoes small wins.
static constexpr double kMinGain = 1.02;

/// The budget of the trial that this thread is running, if any.
static constinit thread_local const Budget *enclosingBudget = nullptr;

static double budgetFor(const DeviceState &device) {
  if (!enclosingBudget)
    return tuningBudget(device);
  // Each takes half of what the share has left, however many there are.
  return (kNestedShare * enclosingBudget->seconds - enclosingBudget->spent()) /
         2;
}

static std::string describeDevice(const DeviceState &device) {
  const DeviceInfo &info = device.info;
  if (device.isCpu)
    return fmt::format("{}, {}, {} threads", info.model, info.target,
                       threadLimit());
  return fmt::format("{}, {}, {} units, {} {}", info.model, info.target,
                     info.units, info.driver, info.driverVersion);
}

static const Timing *timingOf(const CacheEntry &entry,
                              const Candidate &candidate) {
  return entry.find(candidate.name, candidate.codeHash);
}

static bool hasOutcome(const Timing *timing, Outcome outcome) {
  return timing && timing->outcome == outcome;
}

static bool isOutgrown(const CacheEntry &entry) {
  return entry.provisional && !enclosingBudget;
}

static std::vector<size_t> findUntried(const Contest &contest,
                                       const CacheEntry &entry, double budget) {
  std::vector<size_t> untried;
  for (size_t i = 0; i < contest.candidates.size(); ++i) {
    const Timing *timing = timingOf(entry, contest.candidates[i]);
    bool isSettled = hasOutcome(timing, Outcome::Timed) ||
                     hasOutcome(timing, Outcome::Disagreed);
    if (!timing || isOutgrown(entry) ||
        (!isSettled && budget > kRetryGrowth * entry.budget))
      untried.push_back(i);
  }
  return untried;
}

/// One that failed may yet run, or will tell the caller why it cannot. One that
/// disagreed would give a wrong answer.
static size_t lastResort(const Contest &contest, const CacheEntry &entry) {
  for (size_t i : contest.references)
    if (!hasOutcome(timingOf(entry, contest.candidates[i]), Outcome::Disagreed))
      return i;
  const Candidate &first = contest.candidates[contest.references.front()];
  fail(ErrorCode::Unsupported,
       "every candidate gave a wrong result in its trial ({}: {}); mend it, or "
       "set DSPK_TUNE=off to run it unchecked",
       first.name, timingOf(entry, first)->note);
}

static std::vector<size_t> rankByEntry(const Contest &contest,
                                       const CacheEntry &entry) {
  auto timing = [&](size_t i) {
    return timingOf(entry, contest.candidates[i]);
  };
  std::vector<size_t> ranking;
  for (size_t i = 0; i < contest.candidates.size(); ++i)
    if (!hasOutcome(timing(i), Outcome::Disagreed) &&
        !hasOutcome(timing(i), Outcome::Failed))
      ranking.push_back(i);
  if (ranking.empty())
    return {lastResort(contest, entry)};

  // Without a time for the untuned choice, nothing is known to beat it.
  auto best = ranking.begin();
  if (hasOutcome(timing(*best), Outcome::Timed))
    for (auto it = best; it != ranking.end(); ++it)
      if (hasOutcome(timing(*it), Outcome::Timed) &&
          timing(*it)->seconds * kMinGain < timing(*best)->seconds)
        best = it;
  std::rotate(ranking.begin(), best, best + 1);
  return ranking;
}

namespace {

/// One round of measuring, which adds to a class's entry.
class Measuring {
public:
  Measuring(Contest &contest, Stream &stream, CacheEntry &entry, double seconds)
      : contest(contest), stream(stream), entry(entry), budget(seconds),
        samples(contest.samples()),
        outerBudget(std::exchange(enclosingBudget, &budget)) {}
  Measuring(const Measuring &) = delete;
  ~Measuring() { enclosingBudget = outerBudget; }

  void run(std::span<const size_t> untried) {
    size_t level = chooseLevel();
    entry.provisional |= outerBudget && level != largestLevel();
    std::string sample = describe(samples[level]);
    Trial trial(stream, contest.operands, samples[level]);
    Race race(contest, stream, trial, level, budget);
    auto admitOnce = [&](size_t candidate) {
      if (!race.timings.contains(candidate))
        race.admit(candidate);
    };

    for (size_t reference : contest.references)
      if (!race.hasReference() &&
          !hasOutcome(known(reference), Outcome::Disagreed))
        admitOnce(reference);
    // Times on another sample compare only through a candidate that ran on
    // both.
    std::optional<size_t> anchor =
        sample == entry.sample ? std::nullopt : findIncumbent();
    if (anchor)
      admitOnce(*anchor);
    for (size_t candidate : untried)
      if (candidate == untried.front() || race.canAdmitMore())
        admitOnce(candidate);
    race.runRounds();

    double scale = 1;
    if (anchor && race.timings[*anchor].seconds > 0)
      scale = known(*anchor)->seconds / race.timings[*anchor].seconds;
    else if (sample != entry.sample)
      startOver(sample);
    for (size_t candidate : untried)
      record(candidate, race, scale);
    log(LogLevel::Info, "{}: measured on {} in {:.3f} s", contest.problem,
        sample, budget.spent());

    // Drivers keep what they compile. So if loading crowded candidates out, the
    // next process is told of a smaller budget, and will try them.
    bool ranOut = std::ranges::any_of(
        untried, [&](size_t i) { return !race.timings.contains(i); });
    double lost = ranOut ? race.setupSeconds : 0;
    entry.budget = std::max(entry.budget, budget.seconds - lost);
    entry.fleeting |= !race.isConclusive();
    if (entry.isWorthSaving())
      saveEntry(entry);
  }

private:
  const Timing *known(size_t candidate) const {
    return timingOf(entry, contest.candidates[candidate]);
  }

  static std::string describe(const Sample &sample) {
    return join(sample, [](const Dims &shape) { return toString(shape); }, " ");
  }

  std::optional<size_t> findIncumbent() const {
    std::optional<size_t> best;
    for (size_t i = 0; i < contest.candidates.size(); ++i)
      if (hasOutcome(known(i), Outcome::Timed) &&
          (!best || known(i)->seconds < known(*best)->seconds))
        best = i;
    return best;
  }

  void startOver(const std::string &sample) {
    std::erase_if(entry.timings, [](const Timing &timing) {
      return timing.outcome == Outcome::Timed;
    });
    entry.sample = sample;
  }

  void record(size_t candidate, const Race &race, double scale) {
    const auto &[name, codeHash, estimate] = contest.candidates[candidate];
    Timing timing{name, codeHash, Outcome::Skipped, 0, "the budget ran out"};
    if (auto found = race.timings.find(candidate); found != race.timings.end())
      timing = found->second;
    timing.seconds *= scale;
    if (timing.outcome == Outcome::Timed)
      log(LogLevel::Info, "{}: {} takes {:.4g} ms", contest.problem, name,
          timing.seconds * 1e3);
    else
      log(timing.outcome == Outcome::Skipped ? LogLevel::Info
                                             : LogLevel::Warning,
          "{}: {} is excluded: {}", contest.problem, name, timing.note);
    entry.add(std::move(timing));
  }

  double countOf(size_t level, size_t operand) const {
    const Dims &shape = samples[level][operand];
    return std::accumulate(shape.begin(), shape.end(), 1.0,
                           std::multiplies<>());
  }

  double bytesOf(size_t level) const {
    double bytes = 0;
    for (size_t i = 0; i < contest.operands.size(); ++i)
      bytes += countOf(level, i) * sizeOf(contest.operands[i].array.type());
    return bytes;
  }

  /// How much more work the next larger sample may be. An output can grow much
  /// faster than its input, as it does behind a long filter.
  double growthFrom(size_t level) const {
    double growth = 1;
    for (size_t i = 0; i < contest.operands.size(); ++i)
      growth = std::max(growth, countOf(level - 1, i) /
                                    std::max(countOf(level, i), 1.0));
    return growth;
  }

  /// The first level of at most `bytes`, or else the last.
  size_t levelWithin(double bytes) const {
    size_t level = 0;
    while (level + 1 < samples.size() && bytesOf(level) > bytes)
      ++level;
    return level;
  }

  /// The seconds of the reference, or 0 if it fails, which the race will
  /// report.
  double pilot(size_t level, double allowance) {
    ScopedTuningMode quiet(TuningMode::Cached);
    Trial trial(stream, contest.operands, samples[level]);
    try {
      Runner run =
          contest.bind(contest.references.front(), level, trial.arrays());
      double seconds = run ? trial.time(run) : 0;
      // A first run may be slow for reasons that do not grow with the sample.
      if (kPilotGrowth * seconds > allowance && seconds < allowance)
        seconds = std::min(seconds, trial.time(run));
      return seconds;
    } catch (const Error &) {
      return 0;
    }
  }

  size_t largestLevel() const {
    bool onCpu = stream.device().isCpu() || stream.device().info().software;
    return levelWithin(onCpu ? kMaxCpuSampleBytes : kMaxGpuSampleBytes);
  }

  /// Grows the sample from a small one while the reference stays quick, so that
  /// no run is long however costly the kernel.
  size_t chooseLevel() {
    size_t largest = largestLevel();
    double allowance = kReferenceShare * budget.seconds;

    size_t level = levelWithin(kPilotBytes);
    while (level > largest) {
      double seconds = pilot(level, allowance);
      for (double growth = 1; growth < kPilotGrowth && level > largest;
           --level) {
        growth *= growthFrom(level);
        if (seconds * growth > allowance)
          return level;
      }
    }
    return level;
  }

  Contest &contest;
  Stream &stream;
  CacheEntry &entry;
  Budget budget;
  std::vector<Sample> samples;
  const Budget *outerBudget;
};

} // namespace

static void tune(Contest &contest, Stream &stream, const std::string &device,
                 double budget) {
  // A tuning within a trial already has the device to itself.
  std::unique_lock lock(stateOf(stream).device.tuningMutex, std::defer_lock);
  if (!enclosingBudget)
    lock.lock();

  CacheEntry entry = refreshEntry(device, contest.problem);
  if (isOutgrown(entry))
    entry = {device, contest.problem};
  std::vector<size_t> untried = findUntried(contest, entry, budget);
  if (!untried.empty()) {
    // The caller's own work is neither timed nor charged to the budget.
    stream.synchronize();
    try {
      Measuring(contest, stream, entry, budget).run(untried);
    } catch (const Error &error) {
      if (error.code() != ErrorCode::OutOfMemory)
        throw;
      log(LogLevel::Warning, "{}: not tuned: {}", contest.problem,
          error.what());
      entry.fleeting = true;
      for (size_t i : untried)
        entry.add({contest.candidates[i].name, contest.candidates[i].codeHash,
                   Outcome::Skipped, 0, "the trial ran out of memory"});
    }
    entry.budget = std::max(entry.budget, budget);
  }
  rememberEntry(entry);
}

std::vector<size_t> rankCandidates(Contest &contest, Stream &stream) {
  const DeviceState &device = stateOf(stream).device;
  TuningMode mode = tuningModeOn(stateOf(stream));
  auto entry = std::make_shared<const CacheEntry>();
  if (mode != TuningMode::Off) {
    std::string key = describeDevice(device);
    entry = recallEntry(key, contest.problem);
    double budget = budgetFor(device);
    if (mode == TuningMode::On && budget > 0 &&
        !findUntried(contest, *entry, budget).empty()) {
      tune(contest, stream, key, budget);
      entry = recallEntry(key, contest.problem);
    }
  }

  std::vector<size_t> ranking = rankByEntry(contest, *entry);
  const Candidate &chosen = contest.candidates[ranking.front()];
  log(LogLevel::Info,
      "{} on {}: chose {} of {} candidates by its {} (tuning is {})",
      contest.problem, device.info.name, chosen.name, contest.candidates.size(),
      hasOutcome(timingOf(*entry, chosen), Outcome::Timed) ? "timing"
                                                           : "estimate",
      toString(mode));
  return ranking;
}

} // namespace dspk::detail
