// Timing every variant of a kernel on generated inputs, as dspk-tune does.

#ifndef DSPK_SEARCH_H
#define DSPK_SEARCH_H

#include "dspk/Kernel.h"
#include "dspk/Tuning.h"

#include <functional>
#include <map>

namespace dspk {

struct Measurement {
  /// Lives as long as the kernel's pack.
  const VariantInfo *variant = nullptr;
  Outcome outcome = Outcome::Skipped;
  /// One launch, if the outcome is Timed.
  double seconds = 0;
  /// The reason for any other outcome.
  std::string note;
};

struct SearchOptions {
  /// "f32"; may be empty if the kernel has only one.
  std::string instance;
  /// The `fast` clause whose variants compete. Arrays are laid out to suit it.
  std::string layout;
  /// Every size that has no default, and any tunable that is to be fixed.
  std::map<std::string, int64_t> sizes;
  /// By-value arguments. One that is left out takes its default, or else 1.
  std::map<std::string, double> values;
  double budgetSeconds = 60;
  uint64_t seed = 1;
  /// Called after each candidate's first timing. Return false to stop.
  std::function<bool(const Measurement &latest, size_t done, size_t total)>
      progress;
};

/// Runs the layout's variants for `device` on random inputs, best estimate
/// first, checks each against the "general" variant, and times those that
/// agree. On a GPU it times by events, with the cache flushed. Returns them
/// all, the fastest first and those without a time last. The tuning cache is
/// neither read nor written.
std::vector<Measurement> searchVariants(const Kernel &kernel, Device device,
                                        const SearchOptions &options);

} // namespace dspk

#endif // DSPK_SEARCH_H
