// Bringing a signal to a recursion in the type and the layout that it needs.

#ifndef DSPK_LIB_SIGNAL_FAST_PIECES_H
#define DSPK_LIB_SIGNAL_FAST_PIECES_H

#include "lib/signal/Samples.h"

namespace dspk::signal::detail {

/// The layouts that some kernels have fast cases for.
enum class Dense { TimeOrChannels, Time };

/// Has `work` fill the matrix `y` from `x`, piece after piece along time. It
/// gets matrices of `type` in a fast layout: the whole signals if both are so,
/// and else copies that fit the cache. If only `y` is complex, it gets the
/// channels of asRealChannels. Both signals may be reversed views.
void inFastPieces(Stream &stream, const View &x, const View &y,
                  ElementType type, const MatrixWork &work,
                  Dense dense = Dense::TimeOrChannels);

/// A matrix of the shape of `model`, in the layout that its pieces would have.
Array allocateFast(Stream &stream, const View &model, ElementType type);

/// The first and the last `count` samples of `x` side by side, as `type`; or
/// all of it, if that is no more.
Array joinEnds(Stream &stream, const View &x, int64_t count, ElementType type);

/// `array`, reversed in time if `model` is.
inline View directedLike(const View &model, const View &array) {
  return model.strides()[0] < 0 ? array.reverse(0) : array;
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_FAST_PIECES_H
