// Combining the channels of each sample.
//
// Signals are as in Signal.h. `y` is of real or complex floats, and `x` of
// that type too, or I16 or U16. A returned array has the type of `x`, or is F32
// for integers.

#ifndef DSPK_SPATIAL_H
#define DSPK_SPATIAL_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::signal {

enum class ReferenceStatistic {
  Average,
  /// Of an even count, the mean of the middle two.
  Median,
  /// Of an even count, the lower of the middle two.
  LowerMedian,
};

struct ReferenceOptions {
  size_t axis = 0;
  ReferenceStatistic statistic = ReferenceStatistic::Median;
  /// A label for each channel. By default they are all one group.
  std::vector<int64_t> groups;
};

/// Subtracts from each sample a statistic of its group of channels at that
/// time. Complex samples have only an average.
void commonReference(Stream &stream, const View &x, const View &y,
                     const ReferenceOptions &options = {});
[[nodiscard]] Array commonReference(Stream &stream, const View &x,
                                    const ReferenceOptions &options = {});

/// The same for many signals, or pieces of one: the groups are uploaded once.
class Referencer {
public:
  /// Work is queued on `stream`.
  Referencer(Stream stream, const ReferenceOptions &options);

  void apply(const View &x, const View &y);

private:
  void subtractInOrder(const View &x, const View &y);
  void subtractInGroups(const View &x, const View &y);

  Stream stream;
  size_t axis;
  ReferenceStatistic statistic;
  /// Where each group ends once the channels are in `order`.
  std::vector<int64_t> ends;
  /// A permutation that brings each group together and its inverse, [2, C];
  /// empty if they are together already.
  Array order;
};

/// Makes a channel of `y` from each row of `weights`, which has one for every
/// channel of `x`. The weights are as fir()'s taps: real or complex, and on the
/// stream's device or the host.
void spatialFilter(Stream &stream, const View &x, const View &weights,
                   const View &y, size_t axis = 0);
/// The result has the type that fir() would give.
[[nodiscard]] Array spatialFilter(Stream &stream, const View &x,
                                  const View &weights, size_t axis = 0);

} // namespace dspk::signal

#endif // DSPK_SPATIAL_H
