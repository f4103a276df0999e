// Compaction and movement.

#include "lib/python/native/Binding.h"

#include "dspk/Compact.h"
#include "dspk/Movement.h"

#include <nanobind/stl/variant.h>

namespace dspk::python {

using namespace primitives;

static const Subject kSubject([](nb::module_ &module) {
  define(module, "compact_above", compactAbove);
  define(module, "find_above", findAbove);
  define(module, "compact", compact);
  define(module, "compact_all", compactAll);
  define(module, "find", find);
  define(module, "gather", gather);
  define(module, "transposed",
         [](Stream &stream, const View &x) { return transpose(stream, x); });
});

} // namespace dspk::python
