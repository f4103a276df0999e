// Changing an array's type on its device.

#include "lib/python/native/Binding.h"

#include "lib/support/Arrange.h"

namespace dspk::python {

static const Subject kSubject([](nb::module_ &module) {
  define(module, "arrange", dspk::detail::arrange);
});

} // namespace dspk::python
