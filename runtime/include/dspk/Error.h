// The one exception type that dspk throws.

#ifndef DSPK_ERROR_H
#define DSPK_ERROR_H

#include <stdexcept>
#include <string>

namespace dspk {

enum class ErrorCode {
  /// The call is wrong: a name, type, shape, overlap or setting.
  InvalidArgument,
  /// A pack or other file is damaged, or of a version that is not understood.
  InvalidData,
  /// The device or its driver is missing, or was opened before a fork.
  Unavailable,
  /// The call is right, but this device or pack cannot serve it.
  Unsupported,
  /// An allocation failed. Everything remains usable.
  OutOfMemory,
  /// A driver call failed. The device may no longer be usable.
  DeviceFailure,
  /// A file could not be read or written.
  Io,
};

/// The message names the cause and, where there is one, the mend.
class Error : public std::runtime_error {
public:
  Error(ErrorCode code, const std::string &message)
      : std::runtime_error(message), errorCode(code) {}

  ErrorCode code() const noexcept { return errorCode; }

private:
  ErrorCode errorCode;
};

} // namespace dspk

#endif // DSPK_ERROR_H
