#include "lib/io/OutputFile.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Files.h"

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

namespace dspk::io::detail {

namespace fs = std::filesystem;

/// Its links are the only way to give a name to a file that has none.
static constexpr const char *kDescriptorFolder = "/proc/self/fd";

OutputFile::OutputFile(const fs::path &path) : name(path) {
  // A rename would replace a link or a device, not write through it.
  std::error_code error;
  destination = fs::weakly_canonical(fs::absolute(path), error);
  if (error)
    fail(error.message());
  if (fs::exists(destination, error) &&
      !fs::is_regular_file(destination, error))
    fail("it is not a regular file");

  temporary =
      destination.parent_path() /
      fmt::format(".dspk-{}-{:x}.tmp", getpid(), std::random_device()());
  if (fs::exists(kDescriptorFolder, error))
    descriptor = open(destination.parent_path().c_str(),
                      O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  named = descriptor < 0;
  if (named)
    descriptor =
        open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0)
    fail(std::strerror(errno));
}

OutputFile::~OutputFile() {
  if (descriptor >= 0)
    ::close(descriptor);
  if (named)
    unlink(temporary.c_str());
}

void OutputFile::reserve(int64_t bytes) {
  if (fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, bytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
    fail(fmt::format("{}; it needs {} bytes", std::strerror(errno), bytes));
}

void OutputFile::write(std::string_view bytes) {
  flushed = false;
  if (!dspk::detail::writeAll(descriptor, bytes))
    fail(std::strerror(errno));
}

void OutputFile::flush() {
  if (fsync(descriptor) != 0)
    fail(std::strerror(errno));
  flushed = true;
}

void OutputFile::close() {
  if (descriptor < 0)
    return;
  if (!flushed)
    flush();
  std::string self = fmt::format("{}/{}", kDescriptorFolder, descriptor);
  if (!named && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary.c_str(),
                       AT_SYMLINK_FOLLOW) != 0)
    fail(std::strerror(errno));
  named = true;
  if (::close(std::exchange(descriptor, -1)) != 0)
    fail(std::strerror(errno));
}

void OutputFile::commit() {
  close();
  if (rename(temporary.c_str(), destination.c_str()) != 0)
    fail(std::strerror(errno));
  named = false;
}

void OutputFile::fail(std::string_view reason) const {
  dspk::detail::fail(ErrorCode::Io, "cannot write '{}': {}", name.string(),
                     reason);
}

} // namespace dspk::io::detail
