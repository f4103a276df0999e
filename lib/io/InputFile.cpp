#include "lib/io/InputFile.h"

#include "runtime/support/Diagnostics.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <unistd.h>

namespace dspk::io::detail {

InputFile::InputFile(const std::filesystem::path &path) : path(path) {
  std::error_code error;
  byteCount = static_cast<int64_t>(std::filesystem::file_size(path, error));
  if (error)
    fail(error == std::errc::not_supported ? "it is not a regular file"
                                           : error.message());
  descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    fail(std::strerror(errno));
}

InputFile::~InputFile() { close(descriptor); }

void InputFile::read(int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    ssize_t count = pread(descriptor, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR)
      continue;
    if (count <= 0)
      fail(count < 0 ? std::strerror(errno) : "it shrank after it was opened");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void InputFile::fail(std::string_view reason) const {
  dspk::detail::fail(ErrorCode::Io, "cannot read '{}': {}", path, reason);
}

} // namespace dspk::io::detail
