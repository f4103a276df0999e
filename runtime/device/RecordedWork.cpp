#include "runtime/device/RecordedWork.h"

#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"

#include <cstring>

namespace dspk {
namespace detail {

namespace {

/// Diverts the calling thread's commands for one stream, for a scope.
struct Capture {
  Capture(const StreamState &stream, RecordedWorkState &recording)
      : stream(stream), recording(recording),
        outer(std::exchange(innermost, this)) {}
  Capture(const Capture &) = delete;
  ~Capture() { innermost = outer; }

  const StreamState &stream;
  RecordedWorkState &recording;
  Capture *outer;
  static inline constinit thread_local Capture *innermost = nullptr;
};

} // namespace

RecordedWorkState *StreamState::recording() const {
  for (Capture *capture = Capture::innermost; capture; capture = capture->outer)
    if (&capture->stream == this)
      return &capture->recording;
  return nullptr;
}

void StreamState::checkNotRecording(std::string_view action) const {
  if (recording())
    reject("a recording cannot hold {}; do it before or after the replay",
           action);
}

RecordedWorkState::~RecordedWorkState() {
  if (!device.isUsable())
    std::ignore = graph.release();
  else if (graph)
    device.drainStreams();
  graph.reset();
  for (Block *block : blocks)
    block->pool->release(block);
}

void RecordedWorkState::append(driver::Command command) {
  if (auto *launch = std::get_if<driver::Launch>(&command)) {
    size_t bytes = launch->parameters.size();
    auto &copy = parameters.emplace_back(bytes / sizeof(std::max_align_t) + 1);
    std::memcpy(copy.data(), launch->parameters.data(), bytes);
    launch->parameters = std::as_bytes(std::span(copy)).first(bytes);
  }
  commands.push_back(command);
}

void RecordedWorkState::retain(Block *block) {
  if (blocks.insert(block).second)
    ++block->owners;
}

} // namespace detail

using namespace detail;

RecordedWork Stream::record(const std::function<void()> &work) {
  auto recording = std::make_shared<RecordedWorkState>(state->device);
  {
    Capture capture(*state, *recording);
    work();
  }
  if (!recording->commands.empty())
    recording->graph = state->device.driver().createGraph(recording->commands);
  // Buffers made meanwhile may reuse memory that this stream is still working
  // on, and the replay may be on another stream.
  state->queue()->synchronize();
  return Internals::make<RecordedWork>(std::move(recording));
}

void Stream::replay(const RecordedWork &recording) {
  RecordedWorkState &recorded = stateOf(recording);
  if (&recorded.device != &state->device)
    reject("a recording made on {} cannot be replayed on {}",
           recorded.device.info.name, state->device.info.name);

  if (RecordedWorkState *outer = state->recording()) {
    outer->dependencies.insert(Internals::state(recording));
    for (const driver::Command &command : recorded.commands)
      outer->append(command);
  } else if (recorded.graph) {
    // The pool need not be told: the recording holds its blocks until every
    // stream has drained.
    state->queue()->replay(*recorded.graph);
  }
}

} // namespace dspk
