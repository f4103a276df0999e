// All that a subject's file needs to bind the library's calls:
//
//   const Subject kSubject([](nb::module_ &module) {
//     define(module, "negate",
//            [](Stream &stream, const View &x) { return negate(stream, x); });
//   });
//
// The functions are private to the package, and take arguments by position.
// Names, defaults and documentation belong to the Python modules.

#ifndef DSPK_LIB_PYTHON_NATIVE_BINDING_H
#define DSPK_LIB_PYTHON_NATIVE_BINDING_H

#include "lib/python/native/Tensor.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace dspk::python {

namespace nb = nanobind;

/// A static one adds to the module when that is imported.
struct Subject {
  explicit Subject(void (*bind)(nb::module_ &module));
};

/// For a bound function or method that may take long, and uses no Python.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Turns each Array in a call's result into a Tensor.
template <typename T>
T share(Stream &, T value) {
  return value;
}
inline Tensor share(Stream &stream, Array array) {
  return {stream, std::move(array)};
}
inline std::optional<Tensor> share(Stream &stream, std::optional<Array> array) {
  return array ? std::optional(share(stream, std::move(*array))) : std::nullopt;
}
template <typename... Ts>
auto share(Stream &stream, std::tuple<Ts...> values) {
  return std::apply(
      [&](Ts &...each) {
        return std::tuple(share(stream, std::move(each))...);
      },
      values);
}
template <typename First, typename Second>
auto share(Stream &stream, std::pair<First, Second> values) {
  return share(stream, std::tuple<First, Second>(std::move(values)));
}

template <typename Result, typename... Args>
void define(nb::module_ &module, const char *name,
            Result (*function)(Stream &, Args...)) {
  module.def(
      name,
      [function](Stream &stream, Args... args) {
        if constexpr (std::is_void_v<Result>)
          function(stream, std::forward<Args>(args)...);
        else
          return share(stream, function(stream, std::forward<Args>(args)...));
      },
      WithoutGil());
}

/// Binds a function, or a lambda without captures, that takes a Stream first.
/// It runs without the GIL. A View is passed as a dspk.Array, an ElementType as
/// a NumPy dtype and Dims as a sequence. It may return Arrays, alone or in a
/// pair or tuple with other values.
template <typename Lambda>
  requires std::is_class_v<Lambda>
void define(nb::module_ &module, const char *name, Lambda lambda) {
  define(module, name, +lambda);
}

/// Borrowed, and valid for ever.
nb::handle dtypeOf(ElementType type);
nb::handle dtypeOf(arrays::DataType type);
/// Raises TypeError if dspk has no such arrays.
arrays::DataType dataTypeFor(nb::handle dtype);
/// Bool is U8.
std::optional<ElementType> elementTypeFor(nb::handle dtype);

/// The memory of a DLPack capsule. Unless `stream` is the lender's own, the end
/// of the loan waits for it.
Tensor borrow(Stream &stream, nb::handle source, bool writable,
              bool onLendersStream);
/// For a consumer that is on the tensor's stream already.
nb::object toCapsule(const Tensor &tensor, int deviceType, int deviceId);
/// The same memory if it is the CPU's, and otherwise a copy.
nb::object toNumpy(const Tensor &self);

} // namespace dspk::python

// NOLINTBEGIN(readability-identifier-naming): nanobind's names.
namespace nanobind::detail {

template <>
struct type_caster<dspk::View> {
  NB_TYPE_CASTER(dspk::View, const_name("dspk.Array"))

  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    make_caster<dspk::python::Tensor> tensor;
    if (source.is_none() || !tensor.from_python(source, flags, cleanup))
      return false;
    value = static_cast<dspk::python::Tensor &>(tensor).view;
    return true;
  }
};

template <>
struct type_caster<dspk::ElementType> {
  NB_TYPE_CASTER(dspk::ElementType, const_name("numpy.dtype"))

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    std::optional type = dspk::python::elementTypeFor(source);
    value = type.value_or(dspk::ElementType::F32);
    return type.has_value();
  }
  static handle from_cpp(dspk::ElementType type, rv_policy,
                         cleanup_list *) noexcept {
    return dspk::python::dtypeOf(type).inc_ref();
  }
};

template <>
struct type_caster<dspk::Dims> {
  NB_TYPE_CASTER(dspk::Dims, const_name("tuple[int, ...]"))

  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    make_caster<std::vector<int64_t>> list;
    if (!list.from_python(source, flags, cleanup) ||
        list.value.size() > dspk::kMaxRank)
      return false;
    value = list.value;
    return true;
  }
  static handle from_cpp(const dspk::Dims &dims, rv_policy,
                         cleanup_list *) noexcept {
    PyObject *tuple = PyTuple_New(static_cast<Py_ssize_t>(dims.size()));
    for (size_t axis = 0; tuple && axis < dims.size(); ++axis)
      PyTuple_SetItem(tuple, static_cast<Py_ssize_t>(axis),
                      PyLong_FromLongLong(dims[axis]));
    return tuple;
  }
};

} // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)

#endif // DSPK_LIB_PYTHON_NATIVE_BINDING_H
