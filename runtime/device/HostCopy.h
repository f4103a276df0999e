// Copying between strided arrays in the host's memory.

#ifndef DSPK_RUNTIME_DEVICE_HOSTCOPY_H
#define DSPK_RUNTIME_DEVICE_HOSTCOPY_H

#include "dspk/View.h"

namespace dspk::detail {

/// Between disjoint arrays of one type and shape, on as many threads as a
/// launch.
void copyOnHost(const View &source, const View &destination);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_DEVICE_HOSTCOPY_H
