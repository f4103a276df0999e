#include "runtime/device/RecordedWork.h"

#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/tuner/Account.h"
#include "runtime/tuner/Settings.h"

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
  renewal.reset();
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
  recording->generation = tuningGeneration();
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

/// Gives the stream the commands one by one, choosing variants afresh where
/// they may have changed.
static void runStepwise(Stream &stream, const RecordedWorkState &recorded) {
  for (size_t i = 0; i < recorded.commands.size();) {
    if (auto found = recorded.untuned.find(i);
        found != recorded.untuned.end()) {
      found->second.relaunch(stream);
      i += found->second.commandCount;
    } else {
      stateOf(stream).submit(recorded.commands[i++]);
    }
  }
}

/// The recording, with the variants that trials have since found.
static std::shared_ptr<RecordedWorkState> renew(Stream &stream,
                                                const RecordedWork &recording) {
  RecordedWorkState &original = stateOf(recording);
  auto lock = lockTables();
  std::shared_ptr<RecordedWorkState> current =
      original.renewal ? original.renewal : Internals::state(recording);
  lock.unlock();
  if (current->untuned.empty() || current->generation == tuningGeneration())
    return current;

  RecordedWork fresh = stream.record([&] { runStepwise(stream, original); });
  current = Internals::state(fresh);
  // The renewal that this replaces goes with `fresh`, outside the lock.
  lock.lock();
  original.renewal.swap(Internals::state(fresh));
  lock.unlock();
  return current;
}

/// Counts the replay's calls towards their accounts. To time one or give it a
/// trial takes its real inputs, so for that the work runs stepwise.
static void replayUntuned(Stream &stream, const RecordedWork &recording) {
  for (const auto &account : stateOf(recording).planAccounts)
    account->countCall();
  std::shared_ptr<RecordedWorkState> current = renew(stream, recording);
  for (const auto &[command, launch] : current->untuned) {
    Account &account = *launch.account;
    if (!account.wantsReview())
      continue;
    if (account.review(current->device) || account.lacksLaps())
      return runStepwise(stream, *current);
    account.postponeReview();
  }
  for (const auto &[command, launch] : current->untuned)
    launch.account->countCall();
  stateOf(stream).queue()->replay(*current->graph);
}

void Stream::replay(const RecordedWork &recording) {
  RecordedWorkState &recorded = stateOf(recording);
  if (&recorded.device != &state->device)
    reject("a recording made on {} cannot be replayed on {}",
           recorded.device.info.name, state->device.info.name);

  if (RecordedWorkState *outer = state->recording()) {
    outer->dependencies.insert(Internals::state(recording));
    outer->generation = std::min(outer->generation, recorded.generation);
    for (const auto &[command, launch] : recorded.untuned)
      outer->untuned[outer->commands.size() + command] = launch;
    std::ranges::copy(recorded.planAccounts,
                      std::back_inserter(outer->planAccounts));
    for (const driver::Command &command : recorded.commands)
      outer->append(command);
  } else if (recorded.graph) {
    // The pool need not be told: the recording holds its blocks until every
    // stream has drained.
    if ((recorded.untuned.empty() && recorded.planAccounts.empty()) ||
        tuningMode() != TuningMode::Auto)
      state->queue()->replay(*recorded.graph);
    else
      replayUntuned(*this, recording);
  }
}

} // namespace dspk
