#include "lib/python/native/Call.h"

namespace dspk::python {

using Kind = Origin::Kind;

static Origin originOf(std::span<const Operand> inputs) {
  for (const Operand &input : inputs)
    if (input.origin.kind != Kind::NumPy)
      return input.origin;
  return {};
}

static Stream chooseStream(nb::handle device, std::span<const Operand> inputs) {
  std::optional<Stream> named;
  if (!device.is_none())
    named = streamOf(device);
  for (const Operand &input : inputs) {
    Device home = input.tensor.stream.device();
    if (!home.isCpu() && (!named || home == named->device()))
      return input.tensor.stream;
  }
  if (named)
    return *named;
  // A dspk.Array on the CPU was put there on purpose.
  return originOf(inputs).kind == Kind::Dspk ? Device::cpu().defaultStream()
                                             : streamOf(device);
}

Call::Call(nb::handle device, std::span<const Operand> inputs)
    : stream(chooseStream(device, inputs)), origin(originOf(inputs)) {}

Tensor Call::place(const Tensor &array) {
  if (array.stream.device() == stream.device() &&
      !isSameStream(array.stream, stream))
    others.push_back(array.stream);
  return moveWithGil(stream, array);
}

void Call::fill(const Tensor &target, const Tensor &result) {
  Device device = target.view.device();
  if (device == result.view.device() &&
      target.view.address() == result.view.address() &&
      target.view.strides() == result.view.strides())
    return;
  if (device == stream.device())
    place(target);
  nb::gil_scoped_release released;
  if (device == stream.device()) {
    stream.copy(result.view, target.view);
  } else if (device.isCpu()) {
    stream.copy(result.view, target.view);
    stream.synchronize();
  } else {
    Stream home = target.stream;
    home.copy(moveTo(Device::cpu().defaultStream(), result).view, target.view);
  }
}

void Call::finish() {
  if (others.empty())
    return;
  nb::gil_scoped_release released;
  for (Stream &other : others)
    waitFor(other, stream);
}

namespace {

/// The base of dspk._call.Call.
struct LibraryCall : Call {
  using Call::Call;

  nb::list arrays;
};

} // namespace

static void construct(LibraryCall *self, nb::handle device,
                      const nb::args &sources) {
  std::vector<Operand> inputs;
  inputs.reserve(sources.size());
  for (nb::handle source : sources)
    inputs.push_back(wrap(source, /*written=*/false));
  new (self) LibraryCall(device, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].origin.kind == Kind::Dspk)
      self->arrays.append(sources[i]);
    else
      self->arrays.append(std::move(inputs[i].tensor));
  }
}

static const Subject kSubject([](nb::module_ &module) {
  using Held = nb::pointer_and_handle<Tensor>;
  nb::class_<LibraryCall>(module, "Call")
      .def("__init__", construct, nb::arg().none(), nb::arg())
      .def_ro("arrays", &LibraryCall::arrays)
      .def_prop_rw(
          "stream", [](const LibraryCall &self) { return self.stream; },
          [](LibraryCall &self, const Stream &stream) { self.stream = stream; })
      .def("finish", [](LibraryCall &self) { self.finish(); })
      .def("_place",
           [](LibraryCall &self, Held array) {
             return isSameStream(self.stream, array.p->stream)
                        ? nb::borrow(array.h)
                        : nb::cast(self.place(*array.p));
           })
      .def("_fill", [](LibraryCall &self, const Tensor &target,
                       const Tensor &result) { self.fill(target, result); })
      .def("_export", [](const LibraryCall &self, Held array) {
        return self.origin.kind == Kind::Dspk ? nb::borrow(array.h)
                                              : self.origin.toPython(*array.p);
      });
});

} // namespace dspk::python
