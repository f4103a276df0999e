// What the methods of sorting share.

#ifndef DSPK_LIB_PRIMITIVES_SORTING_H
#define DSPK_LIB_PRIMITIVES_SORTING_H

#include "dspk/Plan.h"

namespace dspk::primitives::detail {

/// Rows of keys and of their payloads, as words. Payloads with no columns stand
/// for positions; results with none are not wanted.
struct Pairs {
  View keys;
  View payloads;
};

/// How the keys order, and how many of their low bits matter. If that is not
/// all, the others are zeros.
struct Order {
  /// The kinds of sort_functions.mlir. The last may be added to another, where
  /// the keys carry payloads and all their bits matter.
  static constexpr int64_t kFloat = 0, kSigned = 1, kUnsigned = 2,
                           kReversed = 4;
  int64_t kind;
  int64_t bits;
};

/// Checks that the argument `name` of `call` can be sorted.
Order orderOf(std::string_view call, std::string_view name, const View &keys);

void sortRows(Stream &stream, Order order, const Pairs &given,
              const Pairs &sorted);

/// The order of each row of `keys`, into a dense I64 matrix.
void findPositions(Stream &stream, Order order, const View &keys,
                   const View &positions);

/// Keys of I16 are sorted as the upper halves of I32 words, whose rows may be
/// longer.
constexpr int64_t kHalfBits = 16;
void widenHalves(Stream &stream, const View &keys, const View &words);

/// What sorting the rows of `keys` is expected to take.
double secondsToSort(Device device, const View &keys);

/// How many times as long a plan that does not suit the device takes.
constexpr double kMismatchCost = 10;

// The plans take the given keys and payloads, and then the sorted ones. Their
// estimates are in seconds.

std::vector<Plan> digitPlans(Device device, Order order, const Pairs &given,
                             const Pairs &sorted);

/// None if the rows are too long for it.
std::vector<Plan> networkPlans(Device device, Order order, const Pairs &given,
                               const Pairs &sorted);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_SORTING_H
