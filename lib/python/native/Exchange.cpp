#include "lib/python/native/Exchange.h"

#include "runtime/support/Internals.h"

#include <fmt/core.h>
#include <nanobind/ndarray.h>

#include <map>

namespace dspk::python {

using Kind = Origin::Kind;

/// Handles up to this one are default streams: the null stream as 0 or 1, and
/// the calling thread's own as 2.
static constexpr uintptr_t kLastDefaultStream = 2;

namespace {

/// PyTorch or CuPy. Its handles are null until a first array comes from it.
struct Library {
  bool made(nb::handle source) const {
    return type &&
           PyObject_TypeCheck(source.ptr(),
                              reinterpret_cast<PyTypeObject *>(type.ptr()));
  }
  std::string deviceName(int gpu) const {
    return (isHip ? "hip:" : "cuda:") + std::to_string(gpu);
  }
  int dlpackDevice() const {
    return isHip ? nb::device::rocm::value : nb::device::cuda::value;
  }

  nb::handle type, currentStream, fromDlpack, toDlpack;
  bool isHip = false;
};

// The GIL guards all of these, and their references are never given back.
Library torch, cupy;
nb::handle numpyType, adapt, namedStream, defaultStream;

} // namespace

/// An attribute's name, made only once.
#define DSPK_NAME(TEXT)                                                        \
  [] {                                                                         \
    static const nb::handle name = PyUnicode_InternFromString(TEXT);           \
    return name;                                                               \
  }()

static nb::handle keep(nb::object object) { return object.release(); }

static bool isTrue(const nb::object &value) { return value.is(Py_True); }

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

/// Streams are never dropped, nor are their owners, since the pool may yet use
/// them.
static auto &adopted() {
  static auto *streams =
      new std::map<std::pair<std::string, uintptr_t>, Stream>;
  return *streams;
}

static Stream adopt(const std::string &device, uintptr_t handle,
                    nb::handle owner = {}) {
  // A thread's default stream cannot be named from other threads, which may use
  // or free the array. The null stream can, and the driver orders it with every
  // thread's.
  std::pair key(device, handle <= kLastDefaultStream ? 0 : handle);
  if (auto found = adopted().find(key); found != adopted().end())
    return found->second;
  Stream stream =
      Stream::adopt(Device::open(device), reinterpret_cast<void *>(key.second));
  owner.inc_ref();
  return adopted().emplace(key, stream).first->second;
}

static Stream &host() { return Device::cpu().defaultStream(); }

Stream streamOf(nb::handle device) {
  return nb::cast<Stream>(device.is_none() ? defaultStream()
                                           : namedStream(device));
}

bool isSameStream(const Stream &first, const Stream &second) {
  return &detail::stateOf(first) == &detail::stateOf(second);
}

Tensor moveWithGil(Stream &stream, Tensor tensor) {
  if (isSameStream(stream, tensor.stream))
    return tensor;
  nb::gil_scoped_release released;
  return moveTo(stream, tensor);
}

//===----------------------------------------------------------------------===//
// Sharing
//===----------------------------------------------------------------------===//

/// From any thread, and even once Python has ended.
static void letGo(PyObject *object) {
  if (!nb::is_alive())
    return;
  if (nb::gil_scoped_acquire gil; gil)
    Py_DECREF(object);
}

/// The memory of a NumPy or CuPy array, unless its type is none of dspk's or
/// its elements are unaligned.
static std::optional<Tensor> shareStrided(Stream stream, nb::handle source,
                                          void *address, const Dims &shape,
                                          const Dims &byteStrides) {
  nb::object dtype = source.attr(DSPK_NAME("dtype"));
  std::optional<ElementType> type = elementTypeFor(dtype);
  if (!type)
    return std::nullopt;
  auto bytes = static_cast<int64_t>(sizeOf(*type));
  // NumPy aligns a complex number only to its parts.
  bool isAligned = reinterpret_cast<uintptr_t>(address) %
                       (isComplex(*type) ? bytes / 2 : bytes) ==
                   0;
  Dims strides;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    isAligned &= shape[axis] == 1 || byteStrides[axis] % bytes == 0;
    strides.push_back(byteStrides[axis] / bytes);
  }
  View view(address, *type, shape, strides, stream.device());
  if (!isAligned && !view.empty())
    return std::nullopt;

  std::shared_ptr<const void> owner(source.inc_ref().ptr(), letGo);
  Tensor tensor(std::move(stream), view, std::move(owner));
  tensor.boolean = *type == ElementType::U8 && dataTypeFor(dtype).isBool;
  return tensor;
}

static std::optional<Operand> shareNumpy(nb::handle source) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_STRIDES) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  std::unique_ptr<Py_buffer, void (*)(Py_buffer *)> held(&buffer,
                                                         PyBuffer_Release);
  auto rank = static_cast<size_t>(buffer.ndim);
  std::optional tensor = shareStrided(
      host(), source, buffer.buf, std::span<const int64_t>(buffer.shape, rank),
      std::span<const int64_t>(buffer.strides, rank));
  if (!tensor)
    return std::nullopt;
  if (buffer.readonly)
    tensor->view = tensor->view.readOnly();
  return Operand{std::move(*tensor), {Kind::NumPy}};
}

static Dims dimsOf(nb::handle tuple) {
  Dims dims;
  for (nb::handle item : nb::borrow<nb::tuple>(tuple))
    dims.push_back(nb::cast<int64_t>(item));
  return dims;
}

/// By its attributes: its DLPack takes longer, and can turn a negative stride
/// into a huge positive one.
static std::optional<Operand> shareCupy(nb::handle source) {
  nb::object memory = source.attr(DSPK_NAME("data"));
  int gpu = nb::cast<int>(memory.attr(DSPK_NAME("device_id")));
  nb::object current = cupy.currentStream(gpu);
  Stream stream =
      adopt(cupy.deviceName(gpu),
            nb::cast<uintptr_t>(current.attr(DSPK_NAME("ptr"))), current);
  auto address = nb::cast<uintptr_t>(memory.attr(DSPK_NAME("ptr")));
  std::optional tensor =
      shareStrided(stream, source, reinterpret_cast<void *>(address),
                   dimsOf(source.attr(DSPK_NAME("shape"))),
                   dimsOf(source.attr(DSPK_NAME("strides"))));
  if (!tensor)
    return std::nullopt;
  return Operand{std::move(*tensor), {Kind::CuPy, std::move(stream), gpu}};
}

static std::optional<Operand> shareTorch(nb::handle source) {
  if (isTrue(source.attr(DSPK_NAME("requires_grad"))) ||
      isTrue(source.attr(DSPK_NAME("is_conj"))()) ||
      isTrue(source.attr(DSPK_NAME("is_neg"))()))
    return std::nullopt;
  Stream stream = host();
  int gpu = 0;
  if (isTrue(source.attr(DSPK_NAME("is_cuda")))) {
    gpu = nb::cast<int>(source.attr(DSPK_NAME("get_device"))());
    stream = adopt(torch.deviceName(gpu),
                   nb::cast<uintptr_t>(torch.currentStream(gpu)));
  } else if (!isTrue(source.attr(DSPK_NAME("is_cpu")))) {
    return std::nullopt;
  }
  Tensor tensor = borrow(stream, torch.toDlpack(source), /*writable=*/true,
                         /*onLendersStream=*/true);
  return Operand{std::move(tensor), {Kind::Torch, std::move(stream), gpu}};
}

static std::optional<Operand> shareAsItLies(nb::handle source) {
  if (source.type().is(numpyType))
    return shareNumpy(source);
  if (nb::isinstance<Tensor>(source))
    return Operand{nb::cast<const Tensor &>(source), {Kind::Dspk}};
  if (torch.made(source))
    return shareTorch(source);
  if (cupy.made(source))
    return shareCupy(source);
  return std::nullopt;
}

Operand wrap(nb::handle source, bool written) {
  if (std::optional operand = shareAsItLies(source))
    return std::move(*operand);
  nb::object adapted = adapt(source, written);
  std::optional operand = shareAsItLies(adapted[0]);
  if (!operand)
    throw nb::type_error("the object offers no array that dspk can read");
  if (nb::object exporter = adapted[1]; !exporter.is_none())
    operand->origin = {.kind = Kind::Other, .exporter = std::move(exporter)};
  return std::move(*operand);
}

//===----------------------------------------------------------------------===//
// The way back
//===----------------------------------------------------------------------===//

nb::object Origin::toPython(Tensor result) const {
  if (kind == Kind::NumPy) {
    nb::object array = toNumpy(result);
    return result.view.rank() == 0 ? array[nb::tuple()] : array;
  }
  if (!stream) {
    nb::object array = nb::cast(std::move(result));
    return exporter ? exporter(array) : array;
  }

  Stream home = *stream;
  result = moveWithGil(home, std::move(result));
  const Library &library = kind == Kind::Torch ? torch : cupy;
  // PyTorch has no negative strides.
  if (kind == Kind::Torch &&
      std::ranges::any_of(result.view.strides(),
                          [](int64_t stride) { return stride < 0; }))
    result = nb::cast<Tensor>(nb::cast(result).attr("copy")());
  return library.fromDlpack(toCapsule(
      result,
      home.device().isCpu() ? nb::device::cpu::value : library.dlpackDevice(),
      gpu));
}

static const Subject kSubject([](nb::module_ &module) {
  numpyType = keep(nb::module_::import_("numpy").attr("ndarray"));

  module.def("set_helpers",
             [](nb::object adapter, nb::object named, nb::object byDefault) {
               adapt = keep(std::move(adapter));
               namedStream = keep(std::move(named));
               defaultStream = keep(std::move(byDefault));
             });
  module.def("meet_torch", [](nb::handle library, bool isHip,
                              nb::object currentStream) {
    if (!torch.type)
      torch = {keep(library.attr("Tensor")), keep(std::move(currentStream)),
               keep(library.attr("from_dlpack")),
               keep(library.attr("to_dlpack")), isHip};
  });
  module.def("meet_cupy", [](nb::handle library, bool isHip,
                             nb::object currentStream) {
    if (!cupy.type)
      cupy = {keep(library.attr("ndarray")), keep(std::move(currentStream)),
              keep(library.attr("from_dlpack")), nb::handle(), isHip};
  });

  module.def("can_share", [](nb::handle source) {
    return shareAsItLies(source).has_value();
  });
  module.def(
      "wrap",
      [](nb::handle source, bool written) {
        if (nb::isinstance<Tensor>(source))
          return nb::make_tuple(source, nb::none());
        return nb::make_tuple(wrap(source, written).tensor, source);
      },
      nb::arg("source").none(), nb::arg("written") = false);

  module.attr("last_default_stream") = kLastDefaultStream;
  module.def("adopt", [](const std::string &device, uintptr_t handle) {
    return adopt(device, handle);
  });
  module.def("can_adopt", [](const std::string &device, uintptr_t handle) {
    return handle <= kLastDefaultStream || adopted().contains({device, handle});
  });
});

} // namespace dspk::python
