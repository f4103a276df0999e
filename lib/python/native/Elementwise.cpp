// Computing with arrays, storing into them and joining them.
//
// An operand is a dspk.Array, a Python number, or a number and its dtype.

#include "lib/python/native/Binding.h"

#include "runtime/support/Internals.h"

namespace dspk::python {

using namespace arrays;

static std::optional<Number> numberOf(nb::handle object) {
  PyObject *source = object.ptr();
  if (PyFloat_CheckExact(source))
    return PyFloat_AS_DOUBLE(source);
  if (PyBool_Check(source))
    return source == Py_True;
  if (PyComplex_CheckExact(source))
    return std::complex(PyComplex_RealAsDouble(source),
                        PyComplex_ImagAsDouble(source));
  if (!PyLong_CheckExact(source))
    return std::nullopt;
  if (int64_t value = 0; nb::try_cast(object, value))
    return value;
  if (uint64_t value = 0; nb::try_cast(object, value))
    return value;
  double value = PyLong_AsDouble(source);
  if (PyErr_Occurred())
    throw nb::python_error();
  return HugeInteger{value};
}

static Tensor *tensorOf(nb::handle object) {
  static const nb::handle kType = nb::type<Tensor>();
  return object.type().is(kType) ? nb::inst_ptr<Tensor>(object) : nullptr;
}

static Operand operandOf(const Tensor &tensor) {
  return {tensor.view, tensor.dataType()};
}

static Operand operandOf(nb::handle object) {
  if (const Tensor *tensor = tensorOf(object))
    return operandOf(*tensor);
  if (std::optional<Number> number = numberOf(object))
    return *number;
  auto typed = nb::cast<nb::tuple>(object);
  return {numberOf(typed[0]).value(), dataTypeFor(typed[1])};
}

static std::vector<Operand> operandsOf(const nb::tuple &objects) {
  std::vector<Operand> operands;
  operands.reserve(objects.size());
  for (nb::handle object : objects)
    operands.push_back(operandOf(object));
  return operands;
}

static Tensor tensorOf(Stream &stream, Array array, DataType type) {
  Tensor tensor(stream, std::move(array));
  tensor.boolean = type.isBool;
  return tensor;
}

/// The stream on which all the arrays are, if the others are Python's numbers.
/// Such a call needs none of the package's translation.
static std::optional<Stream> sharedStream(const nb::args &objects) {
  const Stream *found = nullptr;
  for (nb::handle object : objects) {
    const Tensor *tensor = tensorOf(object);
    if (!tensor ? !numberOf(object)
                : found && &dspk::detail::stateOf(*found) !=
                               &dspk::detail::stateOf(tensor->stream))
      return std::nullopt;
    found = tensor ? &tensor->stream : found;
  }
  return found ? std::optional(*found) : std::nullopt;
}

static Operation operationOf(int code) {
  if (code < 0 || code > static_cast<int>(Operation::Where))
    throw nb::value_error("there is no such operation");
  return static_cast<Operation>(code);
}

static Tensor compute(Stream &stream, int code, const nb::tuple &objects) {
  std::vector<Operand> operands = operandsOf(objects);
  nb::gil_scoped_release released;
  return tensorOf(stream, apply(stream, operationOf(code), operands),
                  resultType(operationOf(code), operands));
}

static void computeInto(Stream &stream, int code, const nb::tuple &objects,
                        const Tensor &y) {
  std::vector<Operand> operands = operandsOf(objects);
  nb::gil_scoped_release released;
  apply(stream, operationOf(code), operands, operandOf(y));
}

static void translateError(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const TypeError &error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const OverflowError &error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
  }
}

static const Subject kSubject([](nb::module_ &module) {
  nb::register_exception_translator(translateError);
  nb::dict codes;
  for (int code = 0; code <= static_cast<int>(Operation::Where); ++code)
    codes[std::string(nameOf(operationOf(code))).c_str()] = code;
  module.attr("operations") = codes;

  module.def("compute", compute);
  module.def("compute_into", computeInto);
  module.def("try_computing", [](int code, const nb::args &objects) {
    std::optional<Stream> stream = sharedStream(objects);
    return stream ? std::optional(compute(*stream, code, objects))
                  : std::nullopt;
  });
  // In these two, the array that is written comes last.
  module.def("try_computing_into", [](int code, const nb::args &objects) {
    std::optional<Stream> stream = sharedStream(objects);
    const Tensor *y = stream ? tensorOf(objects[objects.size() - 1]) : nullptr;
    if (!y)
      return false;
    std::vector<Operand> operands = operandsOf(objects);
    nb::gil_scoped_release released;
    apply(*stream, operationOf(code),
          std::span<const Operand>(operands).first(operands.size() - 1),
          operands.back());
    return true;
  });
  module.def("try_assigning", [](const nb::args &objects) {
    std::optional<Stream> stream = sharedStream(objects);
    if (!stream || objects.size() != 2)
      return false;
    Operand x = operandOf(objects[0]), y = operandOf(objects[1]);
    nb::gil_scoped_release released;
    assign(*stream, x, y);
    return true;
  });
  module.def("common_type", [](const nb::tuple &objects) {
    return dtypeOf(commonType(operandsOf(objects)));
  });
  module.def("astype", [](const Tensor &x, nb::handle dtype) {
    DataType type = dataTypeFor(dtype);
    Stream stream = x.stream;
    nb::gil_scoped_release released;
    return tensorOf(stream, convert(stream, operandOf(x), type), type);
  });
  module.def("assign", [](Stream &stream, nb::handle object, const Tensor &y,
                          const std::optional<View> &mask) {
    Operand x = operandOf(object);
    nb::gil_scoped_release released;
    mask ? assignWhere(stream, *mask, x, operandOf(y))
         : assign(stream, x, operandOf(y));
  });
  module.def("concatenate",
             [](Stream &stream, const nb::tuple &objects, size_t axis) {
               std::vector<Operand> parts = operandsOf(objects);
               nb::gil_scoped_release released;
               return tensorOf(stream, concatenate(stream, parts, axis),
                               commonType(parts));
             });
});

} // namespace dspk::python
