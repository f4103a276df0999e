// An author's own kernels.

#include "lib/python/native/Binding.h"

#include "dspk/Pack.h"
#include "runtime/kernel/Outputs.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/variant.h>

namespace dspk::python {

using Number = std::variant<int64_t, uint64_t, std::complex<double>>;
template <typename T>
using Named = std::vector<std::pair<std::string, T>>;

/// Returns the outputs that it had to make.
static Named<Tensor> launch(const Kernel &kernel, Stream &stream,
                            const Named<View> &arrays,
                            const Named<Number> &numbers) {
  std::vector<Argument> arguments;
  for (const auto &[name, array] : arrays)
    arguments.emplace_back(name, array);
  for (const auto &[name, number] : numbers)
    std::visit([&](auto value) { arguments.emplace_back(name, value); },
               number);

  detail::NamedArrays made = detail::allocateOutputs(stream, kernel, arguments);
  Named<Tensor> outputs;
  for (auto &[name, array] : made) {
    arguments.emplace_back(name, array.view());
    outputs.emplace_back(name, Tensor(stream, std::move(array)));
  }
  kernel.launch(stream, arguments);
  return outputs;
}

static const Subject kSubject([](nb::module_ &module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro(
          "signature",
          [](const Kernel &self) { return toString(self.signature()); })
      .def_prop_ro("arrays",
                   [](const Kernel &self) {
                     constexpr const char *kAccess[] = {"in", "out", "inout"};
                     Named<std::string> arrays;
                     for (const ArgumentInfo &info : self.signature().arguments)
                       if (info.access != Access::Value)
                         arrays.emplace_back(
                             info.name,
                             kAccess[static_cast<size_t>(info.access)]);
                     return arrays;
                   })
      .def("with_types",
           [](const Kernel &self, const std::string &instance) {
             return self.withInstance(instance);
           })
      .def("launch", launch, WithoutGil());

  module.def("load_pack", [](const nb::bytes &path) {
    return Pack::load(path.c_str()).kernels();
  });
});

} // namespace dspk::python
