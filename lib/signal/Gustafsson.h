// Zero-phase filtering without padding, as in F. Gustafsson, "Determining the
// initial states in forward-backward filtering" (1996).

#ifndef DSPK_LIB_SIGNAL_GUSTAFSSON_H
#define DSPK_LIB_SIGNAL_GUSTAFSSON_H

#include "dspk/Stream.h"
#include "lib/signal/Ratio.h"

namespace dspk::signal::detail {

/// Filters the matrix `x` forward and backward, from the two states with which
/// the other order of those passes gives most nearly the same. The states reach
/// `responseLength` samples, by default all that they affect.
void filterByGustafsson(Stream &stream, const View &x, const Ratio &ratio,
                        const View &y, std::optional<int64_t> responseLength);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_GUSTAFSSON_H
