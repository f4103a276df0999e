// Which elements of a sorted row make a statistic, and how.

#ifndef DSPK_LIB_PRIMITIVES_RANKS_H
#define DSPK_LIB_PRIMITIVES_RANKS_H

#include "dspk/Select.h"
#include "lib/support/TableCache.h"

namespace dspk::primitives::detail {

/// How a result is made of the elements of a rank and the next. With all but
/// the first, any NaN in the row is the result.
enum class Blend : int64_t {
  RankOnly,
  Lower,
  Mean,
  /// By `weight` of the gap, from the lower or from the higher.
  Upward,
  Downward,
  /// The two elements, as the parts of a pair.
  Both,
};

struct Statistic {
  int64_t rank = 0;
  Blend blend = Blend::RankOnly;
  double weight = 0;
};

Statistic medianOf(int64_t length, bool lower = false);
Statistic quantileOf(int64_t length, double fraction, QuantileMethod method);

/// The statistics of one selection, as select_functions.mlir takes them.
class Ranks {
public:
  /// The same for all rows, whose results have the type `real`.
  Ranks(Device device, ElementType real, std::span<const Statistic> statistics);
  Ranks(Device device, Statistic statistic)
      : Ranks(device, ElementType::F32, {&statistic, 1}) {}
  /// The quantiles of each row's numbers, which leave out NaN. Without a
  /// method, they are medians.
  Ranks(Stream &stream, const View &rows, std::span<const double> fractions,
        std::optional<QuantileMethod> method);

  /// I64 [3, Q, T], where T is the count of rows, or 1 for all of them. Where
  /// it is 0, `only` holds.
  View table;
  Statistic only;

private:
  std::shared_ptr<const dspk::detail::Tables> cached;
  Array storage;
};

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_RANKS_H
