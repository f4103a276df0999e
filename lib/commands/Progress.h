// What a long command tells its user, and how it is stopped.

#ifndef DSPK_LIB_COMMANDS_PROGRESS_H
#define DSPK_LIB_COMMANDS_PROGRESS_H

#include <chrono>
#include <cstdint>
#include <string>

namespace dspk::cli {

void warn(const std::string &message);

/// Thrown in place of dying, so that unfinished files are removed.
struct Interrupted {
  int signal;
};

/// Reports on standard error, once the work has proved to be long. While it
/// lives, SIGINT, SIGTERM and SIGHUP make update() throw Interrupted.
class Progress {
public:
  /// Whether each stage leaves a line with the time that it took.
  enum class Stages { Unlisted, Listed };

  explicit Progress(bool quiet, Stages stages = Stages::Unlisted);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  /// Names the work that update() counts. A new name starts a new estimate.
  void enter(std::string_view name);
  void update(int64_t done, int64_t total);

private:
  using Clock = std::chrono::steady_clock;

  bool quiet;
  Stages stages;
  bool isTerminal;
  bool shown = false;
  std::string stage;
  Clock::time_point entered;
  /// The first update. Work before it, such as tuning, does not recur.
  Clock::time_point start;
  int64_t doneAtStart = -1;
  Clock::time_point nextReport;
};

/// "0.25 s", "42 s", "3 min 20 s" or "2 h 5 min".
std::string formatDuration(double seconds);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_PROGRESS_H
