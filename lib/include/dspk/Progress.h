// How long calls report their progress.

#ifndef DSPK_PROGRESS_H
#define DSPK_PROGRESS_H

#include <cstdint>
#include <functional>
#include <string_view>

namespace dspk {

/// Hears how far a stage is, on the thread that asked for the work. It may
/// throw to cancel.
using Progress =
    std::function<void(std::string_view stage, int64_t done, int64_t total)>;

} // namespace dspk

#endif // DSPK_PROGRESS_H
