// The matrix product.

#ifndef DSPK_MATMUL_H
#define DSPK_MATMUL_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::linalg {

/// c = a b, for `a` [M, K] and `b` [K, N], all of one real or complex type, and
/// computed in that type. Either may be a batch, with a first axis of B or 1;
/// `c` is then [B, M, N]. Either may be a vector [K], for which `c` has no
/// axis. The host does not wait.
void matmul(Stream &stream, const View &a, const View &b, const View &c);
/// The result is row-major.
[[nodiscard]] Array matmul(Stream &stream, const View &a, const View &b);

} // namespace dspk::linalg

#endif // DSPK_MATMUL_H
