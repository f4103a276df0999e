#include "runtime/support/Diagnostics.h"

#include "runtime/support/Environment.h"

#include <cstdio>

namespace dspk::detail {

static LogLevel readLogLevel() {
  std::string_view name = environment("DSPK_LOG");
  if (name.empty() || name == "warning")
    return LogLevel::Warning;
  if (name == "off" || name == "0")
    return LogLevel::Off;
  if (name == "debug" || name == "2")
    return LogLevel::Debug;
  return LogLevel::Info;
}

bool isLogged(LogLevel level) { return level <= readLogLevel(); }

void writeLog(LogLevel level, std::string_view message) {
  // One write, so that the lines of several threads do not mix.
  std::string line = fmt::format(
      "dspk: {}{}\n", level == LogLevel::Warning ? "warning: " : "", message);
  std::fputs(line.c_str(), stderr);
}

} // namespace dspk::detail
