// The check that every filter design makes of its band edges.

#ifndef DSPK_LIB_SIGNAL_FREQUENCIES_H
#define DSPK_LIB_SIGNAL_FREQUENCIES_H

#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <span>
#include <vector>

namespace dspk::signal::detail {

/// The rising `edges`, as fractions of the Nyquist frequency.
inline std::vector<double>
overNyquist(std::string_view call, std::span<const double> edges, double rate) {
  using dspk::detail::reject;
  if (!(rate > 0) || std::isinf(rate))
    reject("{}: the sampling rate is {}, but must be positive", call, rate);
  std::vector<double> fractions;
  for (size_t i = 0; i < edges.size(); ++i) {
    if (!(0 < edges[i] && edges[i] < rate / 2))
      reject("{}: the frequency {} must lie between 0 and {}, which is half "
             "the sampling rate",
             call, edges[i], rate / 2);
    if (i > 0 && edges[i] <= edges[i - 1])
      reject("{}: the edges must rise, but {} follows {}", call, edges[i],
             edges[i - 1]);
    fractions.push_back(2 * edges[i] / rate);
  }
  return fractions;
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_FREQUENCIES_H
