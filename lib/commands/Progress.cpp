#include "lib/commands/Progress.h"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <csignal>

#include <unistd.h>

namespace dspk::cli {
namespace {

using namespace std::chrono_literals;

/// Shorter work stays silent.
constexpr auto kFirstReport = 1s;
/// A terminal's line is rewritten, but a log keeps every one.
constexpr auto kTerminalInterval = 250ms;
constexpr auto kLogInterval = 10s;

constexpr int kStopSignals[] = {SIGINT, SIGTERM, SIGHUP};
std::atomic<int> pendingSignal;

/// A signal that is ignored, as under nohup, stays so. A second one kills.
void handleStopSignals(void (*handler)(int)) {
  for (int signal : kStopSignals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN)
      continue;
    action.sa_handler = handler;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

} // namespace

void warn(const std::string &message) {
  fmt::print(stderr, "dspk: warning: {}\n", message);
}

Progress::Progress(bool quiet, Stages stages)
    : quiet(quiet), stages(stages), isTerminal(isatty(STDERR_FILENO)) {
  handleStopSignals([](int signal) { pendingSignal = signal; });
}

Progress::~Progress() {
  handleStopSignals(SIG_DFL);
  if (shown && isTerminal)
    fmt::print(stderr, "\r\33[K");
}

void Progress::enter(std::string_view name) {
  if (name == stage)
    return;
  Clock::time_point now = Clock::now();
  if (stages == Stages::Listed && !quiet && !stage.empty())
    fmt::print(
        stderr, "{}: {}{}\n", stage,
        formatDuration(std::chrono::duration<double>(now - entered).count()),
        isTerminal ? "\33[K" : "");
  entered = now;
  stage = name;
  doneAtStart = -1;
}

void Progress::update(int64_t done, int64_t total) {
  if (int signal = pendingSignal)
    throw Interrupted{signal};
  Clock::time_point now = Clock::now();
  if (doneAtStart < 0) {
    doneAtStart = done;
    start = now;
    nextReport = now + kFirstReport;
  }
  if (quiet || now < nextReport || done <= doneAtStart)
    return;
  nextReport = now + (isTerminal ? kTerminalInterval : kLogInterval);
  double left = std::chrono::duration<double>(now - start).count() *
                (total - done) / (done - doneAtStart);
  fmt::print(stderr, "{}{}{:3}% done, about {} left{}", stage,
             stage.empty() ? "" : ": ", 100 * done / total,
             formatDuration(std::ceil(left)), isTerminal ? "\33[K\r" : "\n");
  shown = true;
}

std::string formatDuration(double seconds) {
  long long whole = std::llround(seconds);
  if (whole < 60)
    return fmt::format("{:.3g} s", seconds);
  if (whole < 3600)
    return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

} // namespace dspk::cli
