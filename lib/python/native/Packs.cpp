// An author's own kernels. KernelCall.cpp launches them.

#include "lib/python/native/Binding.h"

#include "dspk/Pack.h"

namespace dspk::python {

static const Subject kSubject([](nb::module_ &module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro(
          "signature",
          [](const Kernel &self) { return toString(self.signature()); })
      .def_prop_ro("arrays",
                   [](const Kernel &self) {
                     constexpr const char *kAccess[] = {"in", "out", "inout"};
                     std::vector<std::pair<std::string, std::string>> arrays;
                     for (const ArgumentInfo &info : self.signature().arguments)
                       if (info.access != Access::Value)
                         arrays.emplace_back(
                             info.name,
                             kAccess[static_cast<size_t>(info.access)]);
                     return arrays;
                   })
      .def("with_types", [](const Kernel &self, const std::string &instance) {
        return self.withInstance(instance);
      });

  module.def("load_pack", [](const nb::bytes &path) {
    return Pack::load(path.c_str()).kernels();
  });
});

} // namespace dspk::python
