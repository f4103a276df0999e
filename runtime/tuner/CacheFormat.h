// The JSON of the cache's files and of its exports, which is the same.

#ifndef DSPK_RUNTIME_TUNER_CACHE_FORMAT_H
#define DSPK_RUNTIME_TUNER_CACHE_FORMAT_H

#include "dspk/Tuning.h"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace dspk::detail {

/// Rises only if an older runtime would misread the format.
inline constexpr int kCacheVersion = 1;

struct Timing {
  std::string candidate;
  uint64_t codeHash = 0;
  Outcome outcome = Outcome::Skipped;
  double seconds = 0;
  std::string note;
};

/// All that is known of one class of problem on one device.
struct CacheEntry {
  const Timing *find(std::string_view candidate, uint64_t codeHash) const;
  /// Replaces any earlier timing of the candidate.
  void add(Timing timing);
  bool isWorthSaving() const { return !provisional && !fleeting; }

  std::string device;
  std::string problem;
  /// The shapes that the times refer to. Times on other shapes do not compare.
  std::string sample;
  /// The largest budget that has been spent on the class, in seconds.
  double budget = 0;
  /// Oldest first.
  std::vector<Timing> timings;
  /// Measured within a plan's trial, on less than a full budget would allow.
  /// Such an entry serves trials only, and is never saved.
  bool provisional = false;
  /// Holds a verdict that rests on one call's data, or on a passing lack of
  /// memory. Such an entry serves this process only.
  bool fleeting = false;
};

std::string printEntries(std::span<const CacheEntry> entries);
/// Throws ErrorCode::InvalidData, calling the text `name`.
std::vector<CacheEntry> parseEntries(std::string_view text,
                                     std::string_view name);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_CACHE_FORMAT_H
