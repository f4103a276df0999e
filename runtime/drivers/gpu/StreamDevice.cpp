#include "runtime/drivers/gpu/StreamDevice.h"

#include "runtime/drivers/gpu/Grid.h"
#include "runtime/support/Diagnostics.h"

#include <mutex>

namespace dspk::driver::gpu {

using detail::fail;

static ErrorCode classify(Status status) {
  switch (status) {
  case Status::OutOfMemory:
    return ErrorCode::OutOfMemory;
  case Status::InvalidImage:
  case Status::InvalidSource:
  case Status::NotFound:
    return ErrorCode::InvalidData;
  case Status::NoBinaryForGpu:
  case Status::UnsupportedPtxVersion:
  case Status::LaunchOutOfResources:
    return ErrorCode::Unsupported;
  default:
    return ErrorCode::DeviceFailure;
  }
}

void Library::raise(Status status, std::string_view action) const {
  fail(classify(status), "cannot {}: {}", action, explain(status));
}

int Library::start(std::string_view advice) const {
  // Counting first would fail on CUDA. HIP counts even when it cannot start,
  // and then gives the better reason.
  Status started = init(0);
  int count = 0;
  Status counted = deviceCount(&count);
  if (started == Status::NoDevice || counted == Status::NoDevice ||
      (counted == Status::Success && count == 0))
    fail(ErrorCode::Unavailable, "no device; {}", advice);
  for (Status status : {started, counted})
    if (status != Status::Success)
      fail(ErrorCode::Unavailable, "the driver cannot start: {}; {}",
           explain(status), advice);
  return count;
}

namespace {

/// Makes a context current for a scope.
class Current {
public:
  explicit Current(const Context &context) : context(context) {
    context.api->check(context.enter(previous), "select the device");
  }
  Current(const Current &) = delete;
  ~Current() { context.leave(previous); }

private:
  const Context &context;
  int previous = 0;
};

/// Calls a function of the stream API on a context, and throws if it fails.
template <typename Function, typename... Args>
void call(const Context &context, std::string_view action,
          Function StreamApi::*function, Args... args) {
  Current current(context);
  context.api->check((*context.api.*function)(args...), action);
}

/// Gives a resource back. That fails only once the device has, or as the
/// process ends, and then there is nothing left to mend.
template <typename Resource>
void release(const Context &context, Status (*destroy)(Resource),
             Resource resource) noexcept {
  int previous = 0;
  if (context.enter(previous) != Status::Success)
    return;
  destroy(resource);
  context.leave(previous);
}

/// Owns a handle, once a call has stored one in it.
struct Owned {
  Owned(const Context &context, Status (*destroy)(Handle))
      : context(context), destroy(destroy) {}
  Owned(const Owned &) = delete;
  ~Owned() {
    if (handle)
      release(context, destroy, handle);
  }

  const Context &context;
  Status (*destroy)(Handle);
  Handle handle = nullptr;
};

class StreamProgram final : public Program {
public:
  StreamProgram(const Context &context, const Code &code)
      : image(code.bytes.data(), code.bytes.data() + code.bytes.size() + 1),
        module(context, context.api->unloadModule),
        fields(code.fields.begin(), code.fields.end()),
        threads(code.requirements.threads),
        grid(code, context.maxBlocks(threads)),
        launchAction(fmt::format("launch '{}'", code.entry)) {
    const Library &api = *context.api;
    Current current(context);
    std::string log;
    Status status = context.loadModule(module.handle, image.data(), log);
    api.check(status, fmt::format("load '{}'{}", code.entry,
                                  log.empty() ? "" : " (" + log + ")"));
    api.check(api.findFunction(&function, module.handle, code.entry.c_str()),
              fmt::format("find '{}' in its module", code.entry));
    if (code.requirements.launchSizesMemory)
      context.allowAllFastMemory(function);

    int maxThreads = 0;
    api.check(api.functionAttribute(&maxThreads, kFunctionMaxThreads, function),
              "inspect a kernel");
    if (threads > static_cast<uint32_t>(maxThreads))
      fail(ErrorCode::Unsupported,
           "cannot load '{}': it needs workgroups of {} threads, and has "
           "resources for {}",
           code.entry, threads, maxThreads);
  }

  void launch(const Launch &launch, Handle stream) const {
    const Library &api = *module.context.api;
    Current current(module.context);
    grid.split(launch, [&](std::span<const std::byte> block, uint32_t blocks) {
      void *arguments[kMaxParameterBytes];
      for (size_t i = 0; i < fields.size(); ++i)
        arguments[i] = const_cast<std::byte *>(&block[fields[i].offset]);
      api.check(api.launch(function, blocks, 1, 1, threads, 1, 1,
                           launch.heldBytes, stream, arguments, nullptr),
                launchAction);
    });
  }

private:
  /// With its NUL. HIP does not promise to copy the code that it loads.
  std::vector<std::byte> image;
  Owned module;
  Handle function = nullptr;
  std::vector<Field> fields;
  uint32_t threads;
  GridSplitter grid;
  std::string launchAction;
};

class StreamEvent final : public Event {
public:
  explicit StreamEvent(const Context &context)
      : event(context, context.api->destroyEvent) {
    call(context, "create an event", &StreamApi::createEvent, &event.handle,
         0U);
  }

  bool isDone() override {
    Current current(event.context);
    Status status = event.context.api->queryEvent(handle());
    if (status == Status::NotReady)
      return false;
    event.context.api->check(status, "finish the queued work");
    return true;
  }

  void synchronize() override {
    call(event.context, "finish the queued work", &StreamApi::synchronizeEvent,
         handle());
  }

  double secondsSince(Event &start) override {
    float milliseconds = 0;
    call(event.context, "time two events", &StreamApi::elapsedTime,
         &milliseconds, static_cast<StreamEvent &>(start).handle(), handle());
    return milliseconds * 1e-3;
  }

  Handle handle() const { return event.handle; }

private:
  Owned event;
};

struct StreamGraph final : Graph {
  explicit StreamGraph(const Context &context)
      : executable(context, context.api->destroyGraph) {}

  Owned executable;
  /// Unlike the API's other objects, graphs are not thread-safe.
  std::mutex mutex;
};

class StreamQueue final : public Queue {
public:
  StreamQueue(const Context &context, Handle foreign)
      : context(context), owned(context, context.api->destroyStream),
        stream(foreign) {}

  /// The new stream never waits for the application's default stream.
  explicit StreamQueue(const Context &context) : StreamQueue(context, nullptr) {
    call(context, "create a stream", &StreamApi::createStream, &owned.handle,
         kStreamNonBlocking);
    stream = owned.handle;
  }

  void launch(const Launch &launch) override {
    static_cast<const StreamProgram *>(launch.program)->launch(launch, stream);
  }

  void copy(const Copy &copy) override {
    call(context, "copy device memory", &StreamApi::copy, copy.destination,
         copy.source, copy.bytes, stream);
  }

  void fill(const Fill &fill) override {
    call(context, "fill device memory", &StreamApi::fill, fill.destination,
         fill.value, fill.bytes, stream);
  }

  void upload(const void *source, Address destination, size_t bytes) override {
    call(context, "copy to the device", &StreamApi::upload, destination, source,
         bytes, stream);
  }

  void download(Address source, void *destination, size_t bytes) override {
    call(context, "copy from the device", &StreamApi::download, destination,
         source, bytes, stream);
  }

  void replay(Graph &graph) override {
    auto &recorded = static_cast<StreamGraph &>(graph);
    std::lock_guard lock(recorded.mutex);
    call(context, "replay a recording", &StreamApi::launchGraph,
         recorded.executable.handle, stream);
  }

  void signal(Event &event) override {
    call(context, "signal an event", &StreamApi::recordEvent,
         static_cast<StreamEvent &>(event).handle(), stream);
  }

  void wait(Event &event) override {
    call(context, "wait for an event", &StreamApi::waitForEvent, stream,
         static_cast<StreamEvent &>(event).handle(), 0U);
  }

  void synchronize() override {
    call(context, "finish the queued work", &StreamApi::synchronizeStream,
         stream);
  }

  void *nativeHandle() override { return stream; }

  /// Stores in `captured` a graph of `commands`, without running them.
  void capture(std::span<const Command> commands, Owned &captured) {
    const Library &api = *context.api;
    Current current(context);
    // A stricter mode would forbid other threads to allocate meanwhile.
    api.check(api.beginCapture(stream, kCaptureRelaxed), "start a recording");
    try {
      for (const Command &command : commands)
        enqueue(command);
    } catch (...) {
      api.endCapture(stream, &captured.handle);
      throw;
    }
    api.check(api.endCapture(stream, &captured.handle), "finish a recording");
  }

private:
  void enqueue(const Command &command) {
    if (const auto *kernel = std::get_if<Launch>(&command))
      launch(*kernel);
    else if (const auto *transfer = std::get_if<Copy>(&command))
      copy(*transfer);
    else
      fill(std::get<Fill>(command));
  }

  const Context &context;
  Owned owned;
  Handle stream;
};

class StreamDevice final : public Device {
public:
  explicit StreamDevice(std::unique_ptr<Context> context)
      : context(std::move(context)) {}

  DeviceInfo info() const override { return context->info; }

  int rankTarget(std::string_view target) const override {
    return context->rankTarget(target);
  }

  std::string whyUnfit(const Requirements &requirements,
                       std::optional<int64_t>) const override {
    return context->limits.whyUnfit(requirements);
  }

  std::unique_ptr<Program> load(const Code &code) override {
    requireFit(*this, code);
    return std::make_unique<StreamProgram>(*context, code);
  }

  Address allocate(size_t bytes) override {
    Address address = 0;
    call(*context, fmt::format("allocate {} bytes of device memory", bytes),
         &StreamApi::allocate, &address, bytes);
    return address;
  }

  void free(Address address) noexcept override {
    release(*context, context->api->free, address);
  }

  void *allocatePinned(size_t bytes) override {
    void *memory = nullptr;
    call(*context, fmt::format("allocate {} bytes of pinned memory", bytes),
         &StreamApi::allocatePinned, &memory, bytes, kPinnedPortable);
    return memory;
  }

  void freePinned(void *memory) noexcept override {
    release(*context, context->api->freePinned, memory);
  }

  std::unique_ptr<Queue> createQueue() override {
    return std::make_unique<StreamQueue>(*context);
  }

  std::unique_ptr<Queue> adoptQueue(void *nativeStream) override {
    // Each thread reads this handle as a stream of its own. The null stream is
    // the same for all, and the driver orders it with each of those.
    constexpr uintptr_t kPerThreadStream = 2;
    if (reinterpret_cast<uintptr_t>(nativeStream) == kPerThreadStream)
      nativeStream = nullptr;
    Current current(*context);
    context->checkForeignStream(nativeStream);
    return std::make_unique<StreamQueue>(*context, nativeStream);
  }

  std::unique_ptr<Event> createEvent() override {
    return std::make_unique<StreamEvent>(*context);
  }

  std::unique_ptr<Graph>
  createGraph(std::span<const Command> commands) override {
    Owned captured(*context, context->api->destroyCapture);
    StreamQueue(*context).capture(commands, captured);
    auto graph = std::make_unique<StreamGraph>(*context);
    call(*context, "prepare a recording", &StreamApi::instantiateGraph,
         &graph->executable.handle, captured.handle, 0ULL);
    return graph;
  }

  void *nativeHandle() override { return context->nativeHandle(); }

private:
  std::unique_ptr<Context> context;
};

} // namespace

std::unique_ptr<Device> createStreamDevice(std::unique_ptr<Context> context) {
  return std::make_unique<StreamDevice>(std::move(context));
}

} // namespace dspk::driver::gpu
