// Pipelines, which Python holds as their JSON text.

#include "lib/python/native/Binding.h"

#include "dspk/Pipeline.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>

#include <mutex>

namespace dspk::python {
namespace {

using pipeline::Pipeline;

/// Without the GIL, threads could otherwise push at once.
struct SharedLive {
  SharedLive(Stream &stream, const std::string &json,
             const io::RecordingInfo &info)
      : stream(stream), live(Pipeline::fromJson(json), info, stream) {}

  Tensor push(const View &block) {
    std::lock_guard lock(mutex);
    return {stream, live.push(block)};
  }

  Tensor finish() {
    std::lock_guard lock(mutex);
    return {stream, live.finish()};
  }

  Stream stream;
  pipeline::Live live;
  std::mutex mutex;
};

const Subject kSubject([](nb::module_ &module) {
  module.attr("PIPELINE_MEMORY") = pipeline::RunOptions().memory;
  module.def("check_pipeline", [](const std::string &json) {
    return Pipeline::fromJson(json).toJson();
  });
  module.def("load_pipeline", [](const std::filesystem::path &path) {
    return Pipeline::load(path).toJson();
  });
  module.def("save_pipeline",
             [](const std::string &json, const std::filesystem::path &path) {
               Pipeline::fromJson(json).save(path);
             });
  define(module, "fit_pipeline",
         [](Stream &stream, const std::string &json, const io::Reader &input,
            int64_t memory) {
           return fit(Pipeline::fromJson(json), input,
                      {.device = stream.device(), .memory = memory})
               .toJson();
         });
  module.def("pipeline_input_range",
             [](const std::string &json, const io::RecordingInfo &input,
                int64_t begin, int64_t end, int64_t memory) {
               Range inputs = inputsFor(Pipeline::fromJson(json), input,
                                        {begin, end}, {.memory = memory});
               return std::pair(inputs.begin, inputs.end);
             });
  // The caller keeps `input` alive.
  define(module, "apply_pipeline",
         [](Stream &stream, const std::string &json, const io::Reader &input,
            std::optional<int64_t> window, int64_t memory) {
           return pipeline::apply(Pipeline::fromJson(json),
                                  {std::shared_ptr<void>(), &input},
                                  {stream.device(), window, memory});
         });

  nb::class_<SharedLive>(module, "Live")
      .def(nb::init<Stream &, const std::string &, const io::RecordingInfo &>())
      .def("info", [](const SharedLive &self) { return self.live.info(); })
      .def("push", &SharedLive::push, WithoutGil())
      .def("finish", &SharedLive::finish, WithoutGil());
});

} // namespace
} // namespace dspk::python
