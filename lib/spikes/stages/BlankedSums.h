// The second moments of blanked batches, as if nothing of them were missing.

#ifndef DSPK_LIB_SPIKES_STAGES_BLANKEDSUMS_H
#define DSPK_LIB_SPIKES_STAGES_BLANKEDSUMS_H

#include "lib/signal/WhiteningFit.h"

namespace dspk::spikes::detail {

class BlankedSums {
public:
  /// Sums in `type`.
  BlankedSums(Stream &stream, ElementType type, int64_t channels);

  /// Takes F32 [T, C], in which a zero is a blanked sample.
  void add(const View &x);

  /// Each channel's samples that were not blanked.
  std::vector<int64_t> counts();
  /// With `hasBlanks`, each channel is scaled up for those that were.
  signal::detail::Moments moments(bool hasBlanks);

private:
  Stream &stream;
  ElementType type;
  linalg::CovarianceAccumulator sums;
  Array unblanked;
};

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_BLANKEDSUMS_H
