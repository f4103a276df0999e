// Other libraries' arrays as Tensors, and the way back. What is rare is left to
// dspk/_exchange.py.

#ifndef DSPK_LIB_PYTHON_NATIVE_EXCHANGE_H
#define DSPK_LIB_PYTHON_NATIVE_EXCHANGE_H

#include "lib/python/native/Binding.h"

namespace dspk::python {

/// What a caller's array was, so that results can be the same.
struct Origin {
  enum class Kind : uint8_t { Dspk, NumPy, Torch, CuPy, Other };

  nb::object toPython(Tensor result) const;

  Kind kind = Kind::NumPy;
  /// For PyTorch and CuPy: the stream that was current, and its GPU if any.
  std::optional<Stream> stream;
  int gpu = 0;
  /// For another kind.
  nb::object exporter;
};

struct Operand {
  Tensor tensor;
  Origin origin;
};

/// Any array, where it lies. What is `written` is never copied.
Operand wrap(nb::handle source, bool written);

/// The own stream of the device that Python names. None is the default device.
Stream streamOf(nb::handle device);

/// moveTo, for a caller that holds the GIL.
Tensor moveWithGil(Stream &stream, Tensor tensor);

bool isSameStream(const Stream &first, const Stream &second);

} // namespace dspk::python

#endif // DSPK_LIB_PYTHON_NATIVE_EXCHANGE_H
