// Throwing errors and writing the log that DSPK_LOG enables.

#ifndef DSPK_RUNTIME_SUPPORT_DIAGNOSTICS_H
#define DSPK_RUNTIME_SUPPORT_DIAGNOSTICS_H

#include "dspk/Error.h"

#include <fmt/core.h>

#include <string_view>

namespace dspk::detail {

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format,
                       Args &&...args) {
  throw Error(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// Fails with ErrorCode::InvalidArgument.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args &&...args) {
  fail<Args...>(ErrorCode::InvalidArgument, format,
                std::forward<Args>(args)...);
}

enum class LogLevel { Off, Warning, Info, Debug };

bool isLogged(LogLevel level);
void writeLog(LogLevel level, std::string_view message);

template <typename... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args &&...args) {
  if (isLogged(level))
    writeLog(level, fmt::vformat(format, fmt::make_format_args(args...)));
}

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_DIAGNOSTICS_H
