// The module dspk._native: its errors, devices, streams and settings.

#include "lib/python/native/Binding.h"

#include "dspk/Error.h"
#include "dspk/Library.h"
#include "dspk/TuningCache.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Internals.h"
#include "runtime/support/Process.h"
#include "runtime/tuner/Audit.h"

#include <nanobind/stl/set.h>

#include <chrono>
#include <unistd.h>

namespace dspk::python {

static std::vector<void (*)(nb::module_ &)> &subjects() {
  static std::vector<void (*)(nb::module_ &)> all;
  return all;
}

Subject::Subject(void (*bind)(nb::module_ &)) { subjects().push_back(bind); }

static PyObject *exceptionFor(ErrorCode code) {
  switch (code) {
  case ErrorCode::InvalidArgument:
  case ErrorCode::InvalidData:
    return PyExc_ValueError;
  case ErrorCode::Unsupported:
    return PyExc_NotImplementedError;
  case ErrorCode::OutOfMemory:
    return PyExc_MemoryError;
  case ErrorCode::Io:
    return PyExc_OSError;
  case ErrorCode::Unavailable:
  case ErrorCode::DeviceFailure:
    break;
  }
  return PyExc_RuntimeError;
}

static void translateError(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    // A message may quote a file's bytes.
    std::string_view text = error.what();
    nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
    PyErr_SetObject(exceptionFor(error.code()), message.ptr());
  }
}

/// Lets Ctrl-C end a call between two of its launches.
static void raisePendingSignal() {
  // Shorter answers sooner, but waits more often for other threads' GIL.
  constexpr std::chrono::milliseconds kInterval(100);
  using Clock = std::chrono::steady_clock;
  static thread_local Clock::time_point next;
  if (Clock::now() < next)
    return;
  next = Clock::now() + kInterval;
  // Python handles signals only on its main thread.
  if (gettid() != getpid() || !nb::is_alive())
    return;
  nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0)
    throw nb::python_error();
}

static void bindDevices(nb::module_ &module) {
  module.def("devices", [] {
    std::vector<DeviceInfo> all = Device::list();
    nb::list rows;
    for (const DeviceInfo &info : all)
      rows.append(nb::make_tuple(info.name, info.model, info.target,
                                 info.driverVersion, info.units,
                                 info.memoryBytes, info.cacheBytes,
                                 info.software, info.unavailableReason));
    return rows;
  });
  module.def("memory_stats", [](Stream &stream) {
    MemoryStats stats = stream.device().memoryStats();
    return std::tuple(stats.usedBytes, stats.reservedBytes,
                      stats.driverAllocations);
  });
  define(module, "trim_memory",
         [](Stream &stream) { stream.device().trimMemory(); });
  module.def("cache_directory", []() -> nb::object {
    std::filesystem::path folder = cacheDirectory();
    if (folder.empty())
      return nb::none();
    return nb::steal(PyUnicode_DecodeFSDefault(folder.c_str()));
  });
  module.def("set_cache_directory",
             [](const std::string &folder) { setCacheDirectory(folder); });
  module.def("tuned_problems", [] {
    std::set<std::string> problems;
    for (const TuningRecord &record : listTuningCache())
      problems.insert(record.problem);
    return problems;
  });
  module.def("thread_limit", threadLimit);
  module.def("set_thread_limit", setThreadLimit);
  module.def("tuning_mode", [] { return std::string(toString(tuningMode())); });
  // Turns the calling thread's tuning off, from its making until end().
  struct Pause {
    std::optional<ScopedTuningMode> scope{std::in_place, TuningMode::Off};
  };
  nb::class_<Pause>(module, "TuningPause")
      .def(nb::init())
      .def("end", [](Pause &pause) { pause.scope.reset(); });
  module.def("set_tuning_mode", [](const std::string &name) {
    std::optional<TuningMode> mode = parseTuningMode(name);
    if (!mode)
      detail::reject(
          "the tuning mode is '{}', but must be auto, on, cached or off", name);
    setTuningMode(*mode);
  });
}

static void bindStreams(nb::module_ &module) {
  nb::class_<Stream>(module, "Stream")
      .def_static(
          "of",
          [](const std::string &name) {
            return Device::open(name).defaultStream();
          },
          WithoutGil())
      .def_prop_ro("device",
                   [](Stream &stream) { return stream.device().name(); })
      .def_prop_ro("target",
                   [](Stream &stream) { return stream.device().info().target; })
      .def_prop_ro("handle",
                   [](Stream &stream) {
                     return reinterpret_cast<uintptr_t>(stream.nativeHandle());
                   })
      .def("copy", &Stream::copy, WithoutGil())
      .def("zero", &Stream::zero, WithoutGil())
      .def("wait_for", waitFor, WithoutGil())
      .def("signal", &Stream::signal, WithoutGil())
      .def("synchronize", &Stream::synchronize, WithoutGil());

  nb::class_<Event>(module, "Event")
      .def("__init__",
           [](Event *self, Stream &stream) {
             new (self) Event(stream.device());
           })
      .def("seconds_since", &Event::secondsSince, WithoutGil());
}

static void bindAudit(nb::module_ &module) {
  using detail::Audit;
  nb::class_<Audit>(module, "Audit")
      .def(nb::init())
      .def(nb::init<size_t>())
      .def("begin_round", &Audit::beginRound)
      .def("end_round", &Audit::endRound)
      .def_ro("eligible", &Audit::eligible)
      .def_ro("launched", &Audit::launched);

  // Each kernel of the library, with its variants that suit the device.
  define(module, "library_variants", [](Stream &stream) {
    std::vector<std::pair<std::string, std::string>> variants;
    for (const Kernel &kernel : libraryKernels())
      for (const VariantInfo &variant : kernel.variants())
        if (stream.device().supports(variant.target))
          variants.push_back(
              Audit::describe(detail::stateOf(kernel), variant.index));
    return variants;
  });
}

} // namespace dspk::python

NB_MODULE(_native, module) {
  using namespace dspk::python;
  // Arrays that other libraries still hold at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateError);
  dspk::detail::setInterruptCheck(raisePendingSignal);
  module.attr("__version__") = DSPK_VERSION;
  bindDevices(module);
  bindStreams(module);
  bindAudit(module);
  for (auto *bind : subjects())
    bind(module);
}
