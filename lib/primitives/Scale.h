// Whether numbers are large enough to be squared.

#ifndef DSPK_LIB_PRIMITIVES_SCALE_H
#define DSPK_LIB_PRIMITIVES_SCALE_H

#include "dspk/Stream.h"

namespace dspk::primitives::detail {

/// Rejects a matrix of F32 or F64 that is not all zeros, but so small
/// throughout that its squares would lose their digits. It waits for the
/// stream, and mostly reads only the first element.
void checkScale(Stream &stream, std::string_view call, const View &matrix);

} // namespace dspk::primitives::detail

#endif // DSPK_LIB_PRIMITIVES_SCALE_H
