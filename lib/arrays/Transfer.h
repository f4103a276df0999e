// Copies between any two layouts and types, on the stream's device.

#ifndef DSPK_LIB_ARRAYS_TRANSFER_H
#define DSPK_LIB_ARRAYS_TRANSFER_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::arrays::detail {

/// The elements that are worked on at once where they pass through buffers.
int64_t pieceLength(Device device, size_t elementBytes);

/// `from` broadcasts to `to`, and does not overlap it. It is complex only if
/// `to` is.
void transfer(Stream &stream, const View &from, const View &to);

} // namespace dspk::arrays::detail

#endif // DSPK_LIB_ARRAYS_TRANSFER_H
