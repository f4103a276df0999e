// Where one call runs, and the kind of array that it returns.

#ifndef DSPK_LIB_PYTHON_NATIVE_CALL_H
#define DSPK_LIB_PYTHON_NATIVE_CALL_H

#include "lib/python/native/Exchange.h"

namespace dspk::python {

/// Its methods are called with the GIL, and release it while they wait.
class Call {
public:
  /// The first input on a GPU decides the device, unless `device` names one.
  /// The first that is not NumPy's decides the kind of the results.
  Call(nb::handle device, std::span<const Operand> inputs);

  /// The array, ready for use on `stream`.
  Tensor place(const Tensor &array);
  /// Copies a result to the caller's array, unless it is that array.
  void fill(const Tensor &target, const Tensor &result);
  /// Lets the inputs' own streams reuse them.
  void finish();

  Stream stream;
  Origin origin;

private:
  /// The other streams of this device whose arrays were placed.
  std::vector<Stream> others;
};

} // namespace dspk::python

#endif // DSPK_LIB_PYTHON_NATIVE_CALL_H
