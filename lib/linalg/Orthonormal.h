// An orthonormal basis for the rows of a matrix.

#ifndef DSPK_LIB_LINALG_ORTHONORMAL_H
#define DSPK_LIB_LINALG_ORTHONORMAL_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::linalg::detail {

/// What Gram and Schmidt make of `rows` [K, C], with K <= C: each row less its
/// parts along the earlier ones, and of length 1. A row that lies among the
/// earlier ones becomes some new direction. It waits for the stream.
[[nodiscard]] Array orthonormalize(Stream &stream, Array rows);

} // namespace dspk::linalg::detail

#endif // DSPK_LIB_LINALG_ORTHONORMAL_H
