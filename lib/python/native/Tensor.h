// What Python knows as dspk.Array.

#ifndef DSPK_LIB_PYTHON_NATIVE_TENSOR_H
#define DSPK_LIB_PYTHON_NATIVE_TENSOR_H

#include "dspk/Elementwise.h"

namespace dspk::python {

/// A view that shares in the ownership of its memory.
struct Tensor {
  Tensor(Stream stream, const View &view, std::shared_ptr<const void> owner)
      : stream(std::move(stream)), view(view), owner(std::move(owner)) {}
  Tensor(Stream stream, Array array)
      : stream(std::move(stream)), view(array.view()),
        owner(std::make_shared<Array>(std::move(array))) {}

  /// The same memory, seen otherwise.
  Tensor with(const View &other) const {
    Tensor result = *this;
    result.view = other;
    return result;
  }

  arrays::DataType dataType() const { return {view.type(), boolean}; }

  /// The stream in whose order the contents are ready.
  Stream stream;
  View view;
  std::shared_ptr<const void> owner;
  /// Whether Python sees its U8 elements as bool.
  bool boolean = false;
};

/// Holds the later work of `stream` back until `other` has done what it holds.
void waitFor(Stream &stream, Stream &other);

/// The tensor for use on `stream`: its own memory if it is on that device, and
/// otherwise a dense copy.
Tensor moveTo(Stream &stream, const Tensor &tensor);

} // namespace dspk::python

#endif // DSPK_LIB_PYTHON_NATIVE_TENSOR_H
