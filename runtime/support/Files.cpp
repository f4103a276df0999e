#include "runtime/support/Files.h"

#include "runtime/support/Diagnostics.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace dspk::detail {

[[noreturn]] static void failTo(std::string_view action,
                                const std::filesystem::path &path, int error) {
  fail(ErrorCode::Io, "cannot {} {}: {}", action, path.native(),
       std::generic_category().message(error));
}

std::string readFile(const std::filesystem::path &path, FileLimit limit) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rbe"),
                                              std::fclose);
  struct stat status{};
  if (!file || ::fstat(fileno(file.get()), &status) != 0)
    failTo("read", path, errno);
  auto checkSize = [&](uint64_t bytes) {
    if (bytes > limit.mebibytes << 20)
      fail(ErrorCode::InvalidData, "'{}' is past the limit of {} MiB for {}",
           path.native(), limit.mebibytes, limit.kind);
  };
  checkSize(status.st_size);

  std::string contents;
  contents.reserve(status.st_size);
  std::array<char, 16384> chunk;
  while (ssize_t count =
             ::read(fileno(file.get()), chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      failTo("read", path, errno);
    // A pipe states no size.
    checkSize(contents.size() + count);
    contents.append(chunk.data(), count);
  }
  return contents;
}

bool writeAll(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    ssize_t count = ::write(descriptor, contents.data(), contents.size());
    if (count >= 0)
      contents.remove_prefix(count);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

/// Returns an error number, or 0.
static int writeAndClose(int descriptor, std::string_view contents) {
  int error = writeAll(descriptor, contents) ? 0 : errno;
  // A network file system may report a full disk only now.
  if (::close(descriptor) != 0 && error == 0)
    error = errno;
  return error;
}

void writeFileInPlace(const std::filesystem::path &path,
                      std::string_view contents) {
  int descriptor =
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (int error = descriptor < 0 ? errno : writeAndClose(descriptor, contents))
    failTo("write", path, error);
}

void writeFileAtomically(const std::filesystem::path &path,
                         std::string_view contents) {
  // If this fails, so does open, and with a better message.
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);

  // Process ids repeat across hosts and containers that share a folder.
  uint64_t nonce = 0;
  if (::getrandom(&nonce, sizeof(nonce), 0) < 0)
    nonce = ::gettid();
  std::string temporary = fmt::format("{}.{:016x}.tmp", path.native(), nonce);

  int descriptor =
      ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0)
    failTo("write", path, errno);
  int error = writeAndClose(descriptor, contents);
  if (error == 0 && ::rename(temporary.c_str(), path.c_str()) != 0)
    error = errno;
  if (error != 0) {
    ::unlink(temporary.c_str());
    failTo("write", path, error);
  }
}

} // namespace dspk::detail
