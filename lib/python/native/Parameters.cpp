#include "lib/python/native/Parameters.h"

#include <nanobind/stl/string_view.h>

namespace dspk::python {

/// NumPy's class for each NumberKind, from the module's import on.
static std::array<nb::handle, 4> numpyKinds;

std::optional<NumberKind> kindOf(nb::handle value) {
  PyObject *object = value.ptr();
  if (PyLong_Check(object))
    return PyBool_Check(object) ? NumberKind::Bool : NumberKind::Integer;
  if (PyFloat_Check(object))
    return NumberKind::Real;
  if (PyComplex_Check(object))
    return NumberKind::Complex;
  for (size_t i = 0; i < numpyKinds.size(); ++i)
    if (PyObject_TypeCheck(
            object, reinterpret_cast<PyTypeObject *>(numpyKinds[i].ptr())))
      return static_cast<NumberKind>(i);
  return std::nullopt;
}

Argument toInteger(std::string_view name, nb::handle value) {
  nb::int_ integer(value);
  if (int64_t number = 0; nb::try_cast(integer, number))
    return {name, number};
  if (uint64_t number = 0; nb::try_cast(integer, number))
    return {name, number};
  PyErr_Format(PyExc_OverflowError, "'%s' is %S, which needs more than 64 bits",
               std::string(name).c_str(), value.ptr());
  throw nb::python_error();
}

std::complex<double> toComplex(nb::handle value) {
  Py_complex number = PyComplex_AsCComplex(value.ptr());
  if (PyErr_Occurred())
    throw nb::python_error();
  return {number.real, number.imag};
}

Bound Parameters::bind(const nb::tuple &positional,
                       const nb::dict &named) const {
  Bound bound{std::vector<nb::handle>(list.size())};
  size_t next = 0;
  for (nb::handle value : positional) {
    // A number passes over the outputs that are left out before it.
    while (next < list.size() && list[next].access == Access::Out &&
           kindOf(value))
      ++next;
    if (next == list.size())
      raiseTypeError("{}() is given too many arguments; it takes only {} by "
                     "position",
                     kernel, list.size());
    bound.values[next++] = value;
  }
  for (auto [key, value] : named) {
    auto name = nb::cast<std::string_view>(key);
    size_t i = std::ranges::find(list, name, &Parameter::name) - list.begin();
    if (i == list.size())
      bound.others.push_back({name, value});
    else if (std::exchange(bound.values[i], value))
      raiseTypeError("{}() is given '{}' twice", kernel, name);
  }
  for (size_t i = 0; i < list.size(); ++i)
    if (!bound.values[i] ||
        (list[i].access == Access::Out && bound.values[i].is_none()))
      bound.values[i] = list[i].fallback;
  return bound;
}

static const Subject kSubject([](nb::module_ &module) {
  nb::module_ numpy = nb::module_::import_("numpy");
  size_t i = 0;
  for (const char *name : {"bool_", "integer", "floating", "complexfloating"})
    numpyKinds[i++] = nb::object(numpy.attr(name)).release();

  nb::class_<Parameters>(module, "Parameters")
      .def(nb::init<std::string>())
      .def("add_array",
           [](Parameters &self, const std::string &name,
              std::string_view access) {
             self.list.push_back({name, access == "in"    ? Access::In
                                        : access == "out" ? Access::Out
                                                          : Access::InOut});
           })
      // `type` is a class of numbers. A default, if any, follows it.
      .def("add_number", [](Parameters &self, const std::string &name,
                            nb::handle type, const nb::args &fallback) {
        self.list.push_back(
            {.name = name,
             .access = Access::Value,
             .kind = kindOf(type()).value_or(NumberKind::Complex),
             .typeName = nb::cast<std::string>(type.attr("__name__")),
             .isSize = type.is(reinterpret_cast<PyObject *>(&PyLong_Type)),
             .fallback = fallback.empty() ? nb::object() : fallback[0]});
      });
});

} // namespace dspk::python
