// Changing an array's type on its device.

#include "lib/python/native/Binding.h"

#include "lib/signal/Samples.h"

namespace dspk::python {

static const Subject kSubject([](nb::module_ &module) {
  define(module, "convert", signal::detail::convert);
});

} // namespace dspk::python
