// Checking and timing candidates on one trial, within a deadline.

#ifndef DSPK_RUNTIME_TUNER_RACE_H
#define DSPK_RUNTIME_TUNER_RACE_H

#include "runtime/tuner/CacheFormat.h"
#include "runtime/tuner/Contest.h"

#include <chrono>
#include <map>

namespace dspk::detail {

/// A span of wall-clock time that starts when it is made.
class Budget {
public:
  explicit Budget(double seconds) : seconds(seconds) {}

  double spent() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() -
                                         start)
        .count();
  }
  double left() const { return seconds - spent(); }

  const double seconds;

private:
  std::chrono::steady_clock::time_point start =
      std::chrono::steady_clock::now();
};

/// Each candidate is first admitted: run once on fresh outputs and compared
/// with the reference. Those that agree are then timed in interleaved rounds,
/// which the slow leave early. Noise only ever adds time, so a candidate's time
/// is its least.
class Race {
public:
  Race(Contest &contest, Stream &stream, Trial &trial, size_t level,
       const Budget &budget)
      : contest(contest), stream(stream), trial(trial), level(level),
        budget(budget) {}

  /// The first candidate that is admitted with success is the reference.
  const Timing &admit(size_t candidate);
  bool hasReference() const { return reference.has_value(); }
  /// Whether the budget has room for one more, and then for the rounds.
  bool canAdmitMore() const;
  /// Keeps a candidate out of the rounds.
  void retire(size_t candidate) { runners.erase(candidate); }
  void runRounds();

  /// Whether the verdicts would hold for other data. They need not if nothing
  /// ran, or if the reference gave NaN, which algorithms may spread
  /// differently.
  bool isConclusive() const;

  /// By candidate, for those that were admitted.
  std::map<size_t, Timing> timings;
  /// The time that went on readying candidates rather than running them.
  double setupSeconds = 0;

private:
  bool isTooSlowToTry(size_t candidate) const;
  void rerun(const Runner &run, Results &results);
  std::string compareWithReference(const Runner &run);
  std::string judge(size_t candidate, const Runner &run);
  double bestSeconds() const;

  Contest &contest;
  Stream &stream;
  Trial &trial;
  size_t level;
  const Budget &budget;

  std::optional<size_t> reference;
  Runner runReference;
  bool isPerturbed = false;
  Results expected;
  Results actual;
  /// The candidates that are still in the race.
  std::map<size_t, Runner> runners;
  double longestAdmissionSeconds = 0;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_RACE_H
