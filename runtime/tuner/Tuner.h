// Choosing among a contest's candidates, from the cache or by measuring.

#ifndef DSPK_RUNTIME_TUNER_TUNER_H
#define DSPK_RUNTIME_TUNER_TUNER_H

#include "runtime/tuner/Contest.h"

namespace dspk::detail {

/// The candidates that may run, best first and never none. Measures only in
/// TuningMode::On, and only those of which the cache knows nothing.
std::vector<size_t> rankCandidates(Contest &contest, Stream &stream);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_TUNER_H
