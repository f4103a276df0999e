// The check that every filter design makes of its band edges.

#ifndef DSPK_LIB_SIGNAL_FREQUENCIES_H
#define DSPK_LIB_SIGNAL_FREQUENCIES_H

#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <span>
#include <vector>

namespace dspk::signal::detail {

/// Checks that the `edges` rise, between 0 and `limit`.
inline void checkEdges(std::string_view call, std::span<const double> edges,
                       double limit) {
  using dspk::detail::reject;
  for (size_t i = 0; i < edges.size(); ++i) {
    if (!(0 < edges[i] && edges[i] < limit))
      reject("{}: the frequency {} must lie between 0 and {}{}", call, edges[i],
             limit,
             std::isinf(limit) ? "" : ", which is half the sampling rate");
    if (i > 0 && edges[i] <= edges[i - 1])
      reject("{}: the edges must rise, but {} follows {}", call, edges[i],
             edges[i - 1]);
  }
}

/// The rising `edges`, as fractions of the Nyquist frequency.
inline std::vector<double>
overNyquist(std::string_view call, std::span<const double> edges, double rate) {
  if (!(rate > 0) || std::isinf(rate))
    dspk::detail::reject("{}: the sampling rate is {}, but must be positive",
                         call, rate);
  checkEdges(call, edges, rate / 2);
  std::vector<double> fractions;
  for (double edge : edges)
    fractions.push_back(2 * edge / rate);
  return fractions;
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_FREQUENCIES_H
