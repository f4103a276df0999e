// Greedy k-means++ for a batch of problems, without a readback.

#ifndef DSPK_LIB_CLUSTER_SEEDING_H
#define DSPK_LIB_CLUSTER_SEEDING_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

/// The candidates of a round in which they are distinct.
inline constexpr int64_t kDistinctCandidates = 100;

struct SeedingRule {
  uint64_t seed;
  /// The most seeds that a problem of the layout has.
  int64_t rounds;
  /// The candidates of a round, drawn with replacement; or else distinct ones.
  std::optional<int64_t> trials;
  bool fromOrigin = false;
};

struct Seeding {
  /// [rounds, P] of I64: each seed's row, or -1 once no point is left to draw.
  Array rows;
  /// [slots] of I32: the round of each point's nearest seed.
  Array labels;
};

Seeding seed(Stream &stream, const Tiles &points, const SeedingRule &rule,
             const Progress &progress);

/// Whether seedFew() takes such a problem, and should be faster than seed().
bool suitsFew(int64_t points, int64_t rounds, int64_t trials);
/// The rows that seed() would give one problem with `trials`, but from other
/// random numbers.
Array seedFew(Stream &stream, const View &points, const SeedingRule &rule);

/// A key for the kernels' random numbers, unrelated to that of any other pair.
uint64_t deriveKey(uint64_t seed, int64_t counter);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_SEEDING_H
