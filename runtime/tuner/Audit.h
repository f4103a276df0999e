// For tests: steering a library call through every variant and plan in turn.

#ifndef DSPK_RUNTIME_TUNER_AUDIT_H
#define DSPK_RUNTIME_TUNER_AUDIT_H

#include "dspk/Plan.h"

#include <map>
#include <mutex>
#include <set>

namespace dspk::detail {

struct Fit;

/// Repeat one call, in rounds, until endRound() returns false. In a round,
/// nothing is tuned, fresh buffers are poisoned, each launch takes an eligible
/// variant that no earlier round took, and each runBestPlan takes a plan under
/// which something is still untried.
///
/// A round covers the whole process, so only one may be open at a time.
class Audit {
public:
  /// The audit whose round is open, or null.
  static Audit *current();

  /// Of each launch's eligible variants, it tries only the first `depth`.
  explicit Audit(size_t depth = SIZE_MAX) : depth(std::max<size_t>(depth, 1)) {}
  Audit(const Audit &) = delete;
  ~Audit();

  void beginRound();
  /// Returns whether another round would try something new.
  bool endRound();

  /// A kernel's name, and one of its variants in words.
  using Variant = std::pair<std::string, std::string>;
  static Variant describe(const KernelState &kernel, size_t variant);

  /// Those that could have run in any round so far.
  std::set<Variant> eligible;
  /// Those that ran in the latest round.
  std::set<Variant> launched;

  /// Moves this round's choice to the front.
  void rank(const KernelState &kernel, std::vector<Fit> &fits);
  void noteLaunch(const KernelState &kernel, size_t variant);

  /// Chooses this round's plan. The thread's choices while this lives count
  /// as that plan's, so a kernel that two plans share is tried fully in both.
  class PlanScope {
  public:
    PlanScope(Audit &audit, const Problem &problem,
              std::span<const Plan> plans);
    PlanScope(const PlanScope &) = delete;
    ~PlanScope();

    size_t plan() const { return chosen; }

  private:
    size_t outerLength;
    size_t chosen = 0;
  };

private:
  size_t choose(std::span<const std::string> options);
  bool hasUntried(std::string_view prefix) const;

  size_t depth;
  std::mutex mutex;
  /// Whether an earlier round took each option met so far. An option is named
  /// by a path, which starts with the plans around it.
  std::map<std::string, bool, std::less<>> tried;
  std::set<std::string> takenNow;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_AUDIT_H
