// dspk.Array: its views and copies, and its exchange with other libraries.
// Python adds its other special methods, in dspk/_arrays.py.

#include "lib/python/native/Binding.h"

#include "runtime/device/Geometry.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Internals.h"

#include <nanobind/ndarray.h>

namespace dspk::python {

using detail::Internals;
using detail::reject;

//===----------------------------------------------------------------------===//
// Element types
//===----------------------------------------------------------------------===//

namespace {

using Code = nb::dlpack::dtype_code;

struct TypeNames {
  const char *numpy;
  Code dlpack;
};

/// In the order of ElementType, and then bool.
constexpr TypeNames kTypes[] = {
    {"int8", Code::Int},          {"uint8", Code::UInt},
    {"int16", Code::Int},         {"uint16", Code::UInt},
    {"int32", Code::Int},         {"uint32", Code::UInt},
    {"int64", Code::Int},         {"uint64", Code::UInt},
    {"float32", Code::Float},     {"float64", Code::Float},
    {"complex64", Code::Complex}, {"complex128", Code::Complex},
    {"bool", Code::Bool}};
constexpr size_t kBool = std::size(kTypes) - 1;

/// NumPy's object for each of kTypes, from the module's import on.
std::array<nb::handle, std::size(kTypes)> dtypes;

} // namespace

static ElementType typeAt(size_t index) {
  return index == kBool ? ElementType::U8 : static_cast<ElementType>(index);
}

static size_t typeIndex(const Tensor &tensor) {
  return tensor.boolean ? kBool : static_cast<size_t>(tensor.view.type());
}

static nb::dlpack::dtype dlpackType(size_t index) {
  return {static_cast<uint8_t>(kTypes[index].dlpack),
          static_cast<uint8_t>(8 * sizeOf(typeAt(index))), 1};
}

nb::handle dtypeOf(ElementType type) {
  return dtypes[static_cast<size_t>(type)];
}

nb::handle dtypeOf(arrays::DataType type) {
  return type.isBool ? dtypes[kBool] : dtypeOf(type.element);
}

static std::optional<size_t> findDtype(nb::handle dtype) {
  for (size_t i = 0; i < dtypes.size(); ++i)
    if (dtypes[i].is(dtype))
      return i;
  // Such as np.float32, or long long where int64 is long.
  for (size_t i = 0; i < dtypes.size() && !dtype.is_none(); ++i) {
    if (PyObject_RichCompareBool(dtypes[i].ptr(), dtype.ptr(), Py_EQ) == 1)
      return i;
    PyErr_Clear();
  }
  return std::nullopt;
}

std::optional<ElementType> elementTypeFor(nb::handle dtype) {
  std::optional<size_t> index = findDtype(dtype);
  return index ? std::optional(typeAt(*index)) : std::nullopt;
}

static size_t checkDtype(nb::handle dtype) {
  if (std::optional<size_t> index = findDtype(dtype))
    return *index;
  throw nb::type_error(
      fmt::format("dspk has no arrays of {}", nb::str(dtype).c_str()).c_str());
}

arrays::DataType dataTypeFor(nb::handle dtype) {
  size_t index = checkDtype(dtype);
  return {typeAt(index), index == kBool};
}

//===----------------------------------------------------------------------===//
// Views and copies
//===----------------------------------------------------------------------===//

/// Another array in the memory of `view`, which starts `offset` elements of
/// `type` further on.
static View restride(const View &view, ElementType type, const Dims &shape,
                     const Dims &strides, int64_t offset = 0) {
  View result(
      reinterpret_cast<void *>(detail::addressOf(view) + offset * sizeOf(type)),
      type, shape, strides, view.device());
  Internals::block(result) = Internals::block(view);
  Internals::generation(result) = Internals::generation(view);
  return view.isReadOnly() ? result.readOnly() : result;
}

static Tensor strided(const Tensor &self, const Dims &shape,
                      const Dims &strides, int64_t offset) {
  View view = restride(self.view, self.view.type(), shape, strides, offset);
  detail::Extent inner = detail::extentOf(view);
  detail::Extent outer = detail::extentOf(self.view);
  if (!view.empty() &&
      (offset < outer.begin - inner.begin || offset > outer.end - inner.end))
    reject("a view of shape {} and strides {} at offset {} leaves its array",
           toString(shape), toString(strides), offset);
  return self.with(view);
}

static size_t checkIndex(int64_t index, int64_t length, const char *what) {
  if (index < -length || index >= length)
    throw nb::index_error(
        fmt::format("{} {} is out of range for {}", what, index, length)
            .c_str());
  return index < 0 ? index + length : index;
}

static View sliceAxis(const View &view, size_t axis, const nb::slice &slice) {
  int64_t length = view.shape()[axis];
  auto [start, stop, step, count] = slice.compute(length);
  if (count == 0)
    return view.slice(axis, 0, 0);
  if (step > 0)
    return view.slice(axis, start, stop, step);
  return view.reverse(axis).slice(axis, length - 1 - start, length - 1 - stop,
                                  -step);
}

/// The view, or nothing if the key holds more than integers, slices, None and
/// an ellipsis.
static std::optional<Tensor> subscript(const Tensor &self, nb::handle key) {
  nb::tuple items = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key)
                                                   : nb::make_tuple(key);
  size_t named = 0;
  size_t ellipses = 0;
  for (nb::handle item : items) {
    ellipses += item.is(nb::ellipsis());
    named += !item.is_none() && !item.is(nb::ellipsis());
  }
  if (named > self.view.rank() || ellipses > 1)
    throw nb::index_error("too many indices for the array");

  View view = self.view;
  size_t axis = 0;
  for (nb::handle item : items) {
    int64_t index = 0;
    if (item.is_none())
      view = view.insertAxis(axis++);
    else if (item.is(nb::ellipsis()))
      axis += self.view.rank() - named;
    else if (nb::isinstance<nb::slice>(item))
      view = sliceAxis(view, axis++, nb::borrow<nb::slice>(item));
    else if (!nb::isinstance<nb::bool_>(item) && PyIndex_Check(item.ptr()) &&
             nb::try_cast(item, index))
      view = view.select(axis, checkIndex(index, view.shape()[axis], "index"));
    else
      return std::nullopt;
  }
  return self.with(view);
}

static bool hasEllipsis(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key))
    return key.is(nb::ellipsis());
  for (nb::handle item : nb::borrow<nb::tuple>(key))
    if (item.is(nb::ellipsis()))
      return true;
  return false;
}

/// Reads f(2, 3) and f((2, 3)) alike.
static Dims dimsOf(const nb::args &args) {
  Dims dims;
  bool packed = args.size() == 1 && PySequence_Check(args[0].ptr());
  if (!nb::try_cast(packed ? nb::handle(args[0]) : nb::handle(args), dims))
    throw nb::type_error(
        fmt::format("expected at most {} integers", kMaxRank).c_str());
  return dims;
}

static Tensor permute(const Tensor &self, const Dims &axes) {
  const View &view = self.view;
  auto rank = static_cast<int64_t>(view.rank());
  Dims shape, strides;
  unsigned seen = 0;
  for (int64_t i = 0; i < (axes.empty() ? rank : std::ssize(axes)); ++i) {
    size_t axis =
        checkIndex(axes.empty() ? rank - 1 - i : axes[i], rank, "axis");
    seen |= 1U << axis;
    shape.push_back(view.shape()[axis]);
    strides.push_back(view.strides()[axis]);
  }
  if (shape.size() != view.rank() || seen != (1U << rank) - 1)
    reject("{} does not name each of {} axes once", toString(axes), rank);
  return self.with(restride(view, view.type(), shape, strides));
}

/// The strides with which `shape` walks the elements of `view` in row-major
/// order, if there are any. Both hold as many elements.
static std::optional<Dims> stridesFor(const View &view, const Dims &shape) {
  Dims strides = rowMajorStrides(shape);
  if (view.empty())
    return strides;
  // The evenly spaced elements of the view that no new axis has taken yet.
  int64_t run = 1;
  int64_t step = 1;
  size_t old = view.rank();
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      --old;
      if (run == 1)
        step = view.strides()[old];
      else if (view.shape()[old] != 1 && view.strides()[old] != run * step)
        return std::nullopt;
      run *= view.shape()[old];
    }
    strides[axis] = step;
    step *= shape[axis];
    run /= shape[axis];
  }
  return strides;
}

static Tensor rowMajorCopy(const Tensor &self) {
  Stream stream = self.stream;
  Tensor copy(stream, Array(stream, self.view.type(), self.view.shape()));
  copy.boolean = self.boolean;
  arrays::assign(stream, self.view, copy.view);
  return copy;
}

static Tensor reshape(const Tensor &self, const Dims &asked) {
  Dims shape = asked;
  int64_t count = self.view.elementCount();
  size_t unknown = std::ranges::find(shape, -1) - shape.begin();
  if (unknown < shape.size())
    shape[unknown] = 1;
  auto countOf = [](const Dims &dims) {
    return detail::extentOf(dims, rowMajorStrides(dims)).size();
  };
  if (unknown < shape.size() && countOf(shape) != 0)
    shape[unknown] = count / countOf(shape);
  if (countOf(shape) != count)
    reject("an array of shape {} cannot take the shape {}",
           toString(self.view.shape()), toString(asked));
  if (std::optional<Dims> strides = stridesFor(self.view, shape))
    return self.with(restride(self.view, self.view.type(), shape, *strides));
  nb::gil_scoped_release released;
  Tensor copy = rowMajorCopy(self);
  return copy.with(copy.view.reshape(shape));
}

/// The real (0) or imaginary (1) parts of a complex array.
static Tensor part(const Tensor &self, int64_t index) {
  if (!isComplex(self.view.type()))
    throw nb::type_error("the array is not complex");
  Dims strides;
  for (int64_t stride : self.view.strides())
    strides.push_back(2 * stride);
  bool single = self.view.type() == ElementType::C64;
  return self.with(restride(self.view,
                            single ? ElementType::F32 : ElementType::F64,
                            self.view.shape(), strides, index));
}

static Tensor reinterpret(const Tensor &self, nb::handle dtype) {
  size_t index = checkDtype(dtype);
  if (sizeOf(typeAt(index)) != sizeOf(self.view.type()))
    reject("a view as another type needs elements of the same size");
  Tensor result = self.with(restride(self.view, typeAt(index),
                                     self.view.shape(), self.view.strides()));
  result.boolean = index == kBool;
  return result;
}

void waitFor(Stream &stream, Stream &other) {
  if (&detail::stateOf(stream) == &detail::stateOf(other))
    return;
  Event event(other.device());
  other.signal(event);
  stream.wait(event);
}

Tensor moveTo(Stream &stream, const Tensor &tensor) {
  Stream home = tensor.stream;
  Tensor result = tensor;
  if (home.device() == stream.device()) {
    waitFor(stream, home);
    result.stream = stream;
    return result;
  }

  if (!home.device().isCpu()) {
    Stream &host = Device::cpu().defaultStream();
    result = {host, Array(host, tensor.view.type(), tensor.view.shape(),
                          detail::denseStridesLike(tensor.view))};
    home.copy(tensor.view, result.view);
    home.synchronize();
  }
  if (!stream.device().isCpu())
    result = {stream, Array::copyOf(stream, result.view)};
  result.boolean = tensor.boolean;
  return result;
}

//===----------------------------------------------------------------------===//
// Exchange
//===----------------------------------------------------------------------===//

namespace {

/// Another library's memory.
struct Loan {
  ~Loan() {
    try {
      if (reader)
        reader->synchronize();
    } catch (const Error &error) {
      detail::log(detail::LogLevel::Warning, "{}", error.what());
    }
  }

  nb::ndarray<nb::ro> array;
  /// A stream of which the lender knows nothing, and so would not wait for.
  std::optional<Stream> reader;
};

} // namespace

Tensor borrow(Stream &stream, nb::handle source, bool writable,
              bool onLendersStream) {
  auto loan = std::make_shared<Loan>();
  if (!nb::try_cast(source, loan->array, /*convert=*/false))
    throw nb::type_error("the object offers no array that dspk can read");
  if (!onLendersStream)
    loan->reader = stream;

  const auto &array = loan->array;
  size_t index = 0;
  while (index < std::size(kTypes) && dlpackType(index) != array.dtype())
    ++index;
  if (index == std::size(kTypes))
    throw nb::type_error(
        fmt::format("dspk has no arrays of this {}-bit type; convert the data "
                    "to float32 or float64",
                    array.dtype().bits)
            .c_str());

  View view(const_cast<void *>(array.data()), typeAt(index),
            std::span(array.shape_ptr(), array.ndim()),
            std::span(array.stride_ptr(), array.ndim()), stream.device());
  Tensor tensor(stream, writable ? view : view.readOnly(), std::move(loan));
  tensor.boolean = index == kBool;
  return tensor;
}

template <typename... Traits>
static nb::object lendAs(const Tensor &tensor, int deviceType, int deviceId) {
  const View &view = tensor.view;
  // The borrower may let go of the memory while its work is still queued.
  detail::stateOf(tensor.stream).use(view);
  std::array<size_t, kMaxRank> shape{};
  std::ranges::copy(view.shape(), shape.begin());
  nb::object owner = nb::cast(tensor, nb::rv_policy::copy);
  return nb::ndarray<Traits...>(view.address(), view.rank(), shape.data(),
                                owner, view.strides().begin(),
                                dlpackType(typeIndex(tensor)), deviceType,
                                deviceId)
      .cast(nb::rv_policy::reference);
}

template <typename Framework>
static nb::object lend(const Tensor &tensor, int deviceType, int deviceId) {
  return tensor.view.isReadOnly()
             ? lendAs<Framework, nb::ro>(tensor, deviceType, deviceId)
             : lendAs<Framework>(tensor, deviceType, deviceId);
}

nb::object toCapsule(const Tensor &tensor, int deviceType, int deviceId) {
  return lend<nb::no_framework>(tensor, deviceType, deviceId);
}

nb::object toNumpy(const Tensor &self) {
  if (self.view.device().isCpu())
    return lend<nb::numpy>(self, nb::device::cpu::value, 0);
  std::optional<nb::gil_scoped_release> released(std::in_place);
  Tensor host = moveTo(Device::cpu().defaultStream(), self);
  released.reset();
  return toNumpy(host);
}

static const Subject kSubject([](nb::module_ &module) {
  nb::object dtype = nb::module_::import_("numpy").attr("dtype");
  for (size_t i = 0; i < dtypes.size(); ++i)
    dtypes[i] = dtype(kTypes[i].numpy).release();

  nb::class_<Tensor> array(
      module, "Array",
      "A strided array on some device. Make one with dspk.asarray.");
  array.attr("__module__") = "dspk";
  array
      .def_prop_ro("shape",
                   [](const Tensor &self) { return self.view.shape(); })
      .def_prop_ro("ndim", [](const Tensor &self) { return self.view.rank(); })
      .def_prop_ro("size",
                   [](const Tensor &self) { return self.view.elementCount(); })
      .def_prop_ro("dtype",
                   [](const Tensor &self) { return dtypes[typeIndex(self)]; })
      .def_prop_ro("strides",
                   [](const Tensor &self) {
                     Dims bytes;
                     for (int64_t stride : self.view.strides())
                       bytes.push_back(stride * sizeOf(self.view.type()));
                     return bytes;
                   })
      .def_prop_ro("device",
                   [](const Tensor &self) { return self.view.device().name(); })
      .def_prop_ro("T", [](const Tensor &self) { return permute(self, {}); })
      .def_prop_ro("real",
                   [](const Tensor &self) {
                     return isComplex(self.view.type()) ? part(self, 0) : self;
                   })
      .def_prop_ro("imag", [](const Tensor &self) { return part(self, 1); })
      .def("transpose",
           [](const Tensor &self, const nb::args &axes) {
             return permute(self, dimsOf(axes));
           })
      .def("reshape",
           [](const Tensor &self, const nb::args &shape) {
             return reshape(self, dimsOf(shape));
           })
      .def("view", reinterpret)
      .def("copy", rowMajorCopy, WithoutGil())
      .def("numpy", toNumpy)
      .def("_view", subscript, nb::arg().none())
      .def(
          "__getitem__",
          [](nb::pointer_and_handle<Tensor> self,
             nb::handle key) -> nb::object {
            std::optional<Tensor> view = subscript(*self.p, key);
            if (!view)
              return self.h.attr("_select")(key);
            // As NumPy's scalars do, so that `x[0], x[1] = x[1], x[0]` swaps.
            bool copies = view->view.rank() == 0 && !hasEllipsis(key);
            return nb::cast(copies ? rowMajorCopy(*view) : std::move(*view));
          },
          nb::arg().none())
      .def("__len__",
           [](const Tensor &self) {
             if (self.view.rank() == 0)
               throw nb::type_error("an array without axes has no length");
             return self.view.shape()[0];
           })
      .def_prop_ro("_read_only",
                   [](const Tensor &self) { return self.view.isReadOnly(); })
      .def_prop_ro("_stream", [](const Tensor &self) { return self.stream; })
      .def_prop_ro(
          "_address",
          [](const Tensor &self) { return detail::addressOf(self.view); })
      .def("_as_read_only",
           [](const Tensor &self) { return self.with(self.view.readOnly()); })
      .def("_strided", strided);

  module.def("borrow", borrow);
  module.def("lend", lend<nb::array_api>);
  module.def("move_to", moveTo, WithoutGil());
  module.def("may_overlap", detail::mayOverlap);
  module.def("empty", [](Stream &stream, const Dims &shape, nb::handle type) {
    size_t index = checkDtype(type);
    Tensor tensor(stream, Array(stream, typeAt(index), shape));
    tensor.boolean = index == kBool;
    return tensor;
  });
});

} // namespace dspk::python
