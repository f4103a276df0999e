// One call of an author's kernel, from a pack or from a Python function.

#include "lib/python/native/Call.h"
#include "lib/python/native/Parameters.h"

#include "runtime/device/Geometry.h"
#include "runtime/kernel/Outputs.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Internals.h"

#include <nanobind/stl/map.h>

#include <cmath>

namespace dspk::python {
namespace {

/// A compiled kernel, and how it differs from the Python function that it was
/// translated from. For a kernel from a pack, all the rest is empty.
struct Launcher {
  using Names = std::map<std::string, std::vector<std::string>>;

  bool isTranslated() const { return !names.empty(); }
  /// A complex number has two parts.
  std::string_view spell(const std::string &name, size_t part = 0) const {
    return isTranslated() ? std::string_view(names.at(name).at(part)) : name;
  }

  Kernel kernel;
  /// The dialect's name of each parameter and size.
  Names names;
  /// By the dialect's names, the outputs of which every element is written, and
  /// those that hold conditions.
  std::vector<std::string> filled;
  std::vector<std::string> booleans;
  /// An int32 array in which the kernel leaves the code of a failed check, and
  /// the function that makes that code's exception.
  std::string fault;
  nb::object errorOf;
};

/// The arguments, with each array placed on the device that will run them.
class KernelCall {
public:
  KernelCall(nb::pointer_and_handle<Parameters> parameters,
             const nb::tuple &positional, const nb::dict &named,
             nb::handle device);

  /// The device, the arrays' types, shapes and strides, and the sign and rough
  /// size of each integer. Calls of equal form share a compiled kernel.
  nb::bytes form() const;
  /// By name: the placed arrays, and the rest as they were given.
  nb::dict describe() const;
  const Stream &stream() const { return call->stream; }

  /// Returns the `out` array, or a tuple of several.
  nb::object launch(const Launcher &launcher);

private:
  struct GivenArray {
    size_t parameter;
    Tensor placed;
  };

  /// The runtime refuses arrays that overlap, but their copies no longer do.
  void checkCopied() const;
  void addNumber(const Launcher &launcher, const Parameter &parameter,
                 nb::handle value, std::vector<Argument> &arguments) const;
  std::vector<Argument> argumentsFor(const Launcher &launcher) const;
  nb::object outputs(const Launcher &launcher, detail::NamedArrays &made) const;

  /// What `parameters` and `bound` borrow from.
  std::array<nb::object, 3> lenders;
  const Parameters &parameters;
  Bound bound;
  /// These two run in step.
  std::vector<Operand> operands;
  std::vector<GivenArray> arrays;
  std::optional<Call> call;
};

} // namespace

KernelCall::KernelCall(nb::pointer_and_handle<Parameters> parameters,
                       const nb::tuple &positional, const nb::dict &named,
                       nb::handle device)
    : lenders{nb::borrow(parameters.h), positional, named},
      parameters(*parameters.p), bound(parameters.p->bind(positional, named)) {
  const std::vector<Parameter> &list = parameters.p->list;
  auto isGivenArray = [&](size_t i) {
    return list[i].isArray() && bound.values[i];
  };
  operands.reserve(list.size());
  for (size_t i = 0; i < list.size(); ++i)
    if (isGivenArray(i))
      operands.push_back(wrap(bound.values[i], list[i].access != Access::In));

  call.emplace(device, operands);
  arrays.reserve(operands.size());
  for (size_t i = 0; i < list.size(); ++i)
    if (isGivenArray(i))
      arrays.push_back({i, call->place(operands[arrays.size()].tensor)});
  checkCopied();
}

void KernelCall::checkCopied() const {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Parameter &written = parameters.list[arrays[i].parameter];
    const View &view = operands[i].tensor.view;
    if (written.access == Access::In || view.device() == call->stream.device())
      continue;
    for (size_t j = 0; j < arrays.size(); ++j)
      if (i == j ? detail::mayOverlapItself(view)
                 : detail::mayOverlap(view, operands[j].tensor.view))
        detail::reject(
            "{}: {} is written, but overlaps {}; give it memory of its own",
            parameters.kernel, written.name,
            parameters.list[arrays[j].parameter].name);
  }
}

/// An integer's sign, times its number of bits. Anything else counts as 1, and
/// is refused at the launch.
static int64_t signedWidth(nb::handle value) {
  if (!value || kindOf(value).value_or(NumberKind::Real) >= NumberKind::Real)
    return 1;
  int bits = 0;
  return std::frexp(toComplex(value).real(), &bits) < 0 ? -bits : bits;
}

nb::bytes KernelCall::form() const {
  std::vector<int64_t> words;
  words.reserve((bound.values.size() + 1) * (2 * kMaxRank + 4));
  words.push_back(
      reinterpret_cast<intptr_t>(&detail::stateOf(call->stream.device())));
  for (size_t i = 0; i < bound.values.size(); ++i)
    if (parameters.list[i].isSize)
      words.push_back(signedWidth(bound.values[i]));
  words.push_back(std::ssize(bound.others));
  for (const NamedValue &size : bound.others)
    words.push_back(signedWidth(size.value));
  for (const auto &[parameter, array] : arrays) {
    const View &view = array.view;
    words.insert(words.end(), {static_cast<int64_t>(parameter),
                               static_cast<int64_t>(view.type()), array.boolean,
                               static_cast<int64_t>(view.rank())});
    words.insert(words.end(), view.shape().begin(), view.shape().end());
    words.insert(words.end(), view.strides().begin(), view.strides().end());
  }
  return nb::bytes(words.data(), words.size() * sizeof(int64_t));
}

nb::dict KernelCall::describe() const {
  nb::dict all;
  for (size_t i = 0; i < bound.values.size(); ++i)
    if (bound.values[i])
      all[parameters.list[i].name.c_str()] = bound.values[i];
  for (const auto &[parameter, array] : arrays)
    all[parameters.list[parameter].name.c_str()] = array;
  for (const auto &[name, value] : bound.others)
    all[nb::str(name.data(), name.size())] = value;
  return all;
}

void KernelCall::addNumber(const Launcher &launcher, const Parameter &parameter,
                           nb::handle value,
                           std::vector<Argument> &arguments) const {
  const std::string &name = parameter.name;
  if (!value)
    raiseTypeError("{}() is given no '{}'", parameters.kernel, name);
  if (std::optional kind = kindOf(value); !kind || *kind > parameter.kind)
    raiseTypeError("{}: '{}' must be {}, but is {}", parameters.kernel, name,
                   parameter.typeName, nb::repr(value).c_str());
  if (parameter.kind < NumberKind::Real) {
    arguments.push_back(toInteger(launcher.spell(name), value));
    return;
  }
  std::complex<double> number = toComplex(value);
  arguments.emplace_back(launcher.spell(name), number.real());
  if (parameter.kind == NumberKind::Complex)
    arguments.emplace_back(launcher.spell(name, 1), number.imag());
}

std::vector<Argument> KernelCall::argumentsFor(const Launcher &launcher) const {
  const std::vector<Parameter> &list = parameters.list;
  std::vector<Argument> arguments;
  arguments.reserve(list.size() + bound.others.size() + 1);
  for (const auto &[parameter, array] : arrays)
    arguments.emplace_back(launcher.spell(list[parameter].name), array.view);
  for (size_t i = 0; i < list.size(); ++i)
    if (!list[i].isArray())
      addNumber(launcher, list[i], bound.values[i], arguments);

  for (const auto &[name, value] : bound.others) {
    if (launcher.isTranslated()) {
      Parameter size{std::string(name), Access::Value, NumberKind::Integer,
                     "int"};
      if (!launcher.names.contains(size.name))
        raiseTypeError("{}() has no parameter '{}'", parameters.kernel, name);
      addNumber(launcher, size, value, arguments);
    } else if (std::optional kind = kindOf(value)) {
      // The runtime knows the types of a pack's numbers.
      arguments.push_back(*kind < NumberKind::Real
                              ? toInteger(name, value)
                              : Argument(name, toComplex(value)));
    } else {
      raiseTypeError("'{}' is neither one of the kernel's arrays nor a number",
                     name);
    }
  }
  return arguments;
}

nb::object KernelCall::outputs(const Launcher &launcher,
                               detail::NamedArrays &made) const {
  nb::list all;
  for (size_t i = 0; i < bound.values.size(); ++i) {
    const Parameter &parameter = parameters.list[i];
    if (parameter.access != Access::Out)
      continue;
    if (bound.values[i]) {
      all.append(bound.values[i]);
      continue;
    }
    std::string_view name = launcher.spell(parameter.name);
    Tensor result(call->stream, std::move(made.find(name)->second));
    result.boolean = std::ranges::count(launcher.booleans, name) != 0;
    all.append(call->origin.toPython(std::move(result)));
  }
  if (all.size() > 1)
    return nb::tuple(all);
  return all.size() == 1 ? nb::object(all[0]) : nb::none();
}

nb::object KernelCall::launch(const Launcher &launcher) {
  std::vector<Argument> arguments = argumentsFor(launcher);
  Stream &stream = call->stream;
  detail::NamedArrays made;
  int32_t fault = 0;
  {
    nb::gil_scoped_release released;
    // A translation has `inout` for an output that is read, and for its fault.
    made = detail::allocateOutputs(
        stream, launcher.kernel, arguments,
        {.inouts = launcher.isTranslated(), .filled = launcher.filled});
    for (const auto &[name, array] : made)
      arguments.emplace_back(name, array.view());
    launcher.kernel.launch(stream, arguments);
    if (!launcher.fault.empty()) {
      stream.copy(made.at(launcher.fault), View(&fault, {}));
      stream.synchronize();
    }
  }
  if (fault != 0) {
    nb::object error = launcher.errorOf(fault);
    PyErr_SetObject(error.type().ptr(), error.ptr());
    throw nb::python_error();
  }

  for (size_t i = 0; i < arrays.size(); ++i)
    if (parameters.list[arrays[i].parameter].access != Access::In)
      call->fill(operands[i].tensor, arrays[i].placed);
  call->finish();
  return outputs(launcher, made);
}

static const Subject kSubject([](nb::module_ &module) {
  using Strings = std::vector<std::string>;
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<Kernel>())
      .def(nb::init<Kernel, Launcher::Names, Strings, Strings, std::string,
                    nb::object>());

  nb::class_<KernelCall>(module, "KernelCall")
      .def(nb::init<nb::pointer_and_handle<Parameters>, const nb::tuple &,
                    const nb::dict &, nb::handle>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_prop_ro("form", &KernelCall::form)
      .def_prop_ro("arguments", &KernelCall::describe)
      .def_prop_ro("stream",
                   [](const KernelCall &self) { return self.stream(); })
      .def("launch", &KernelCall::launch);
});

} // namespace dspk::python
