// Between a caller's signal, with time along either axis, and the [T, C] matrix
// that the kernels take.

#ifndef DSPK_LIB_SIGNAL_CHANNELS_H
#define DSPK_LIB_SIGNAL_CHANNELS_H

#include "dspk/Buffer.h"

#include <string_view>

namespace dspk::signal::detail {

/// The input of one library call. It checks arrays in the caller's terms, which
/// the kernel's own checks could not do once axes are swapped.
class Channels {
public:
  /// Errors name the library's `call`, and its parameter `name`.
  Channels(std::string_view call, std::string_view name, const View &signal,
           size_t axis);

  /// The signal as [T, C].
  const View &matrix() const { return timeByChannel; }
  int64_t samples() const { return timeByChannel.shape()[0]; }
  int64_t count() const { return timeByChannel.shape()[1]; }

  /// What the call makes of the signal: one of `length` samples, or `stack` of
  /// them along a new first axis.
  struct Result {
    ElementType type;
    int64_t length;
    std::optional<int64_t> stack;
  };

  /// A dense array for the result, with its axes in the signal's memory order.
  Array allocate(Stream &stream, const Result &result) const;

  /// Checks that `output` suits the result, and returns it as [..., T, C].
  View matrixOf(std::string_view name, const View &output,
                const Result &result) const;

private:
  Dims shapeOf(const Result &result) const;
  View toMatrix(const View &array) const;

  std::string_view call;
  size_t rank;
  size_t axis;
  View timeByChannel;
};

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_CHANNELS_H
