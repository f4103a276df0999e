// Whole-file reads and writes.

#ifndef DSPK_RUNTIME_SUPPORT_FILES_H
#define DSPK_RUNTIME_SUPPORT_FILES_H

#include <filesystem>
#include <string>
#include <string_view>

namespace dspk::detail {

/// The most that a kind of file may hold.
struct FileLimit {
  /// As in "a probe file".
  std::string_view kind = "a file";
  uint64_t mebibytes = 2048;
};

/// Throws ErrorCode::Io; or past the limit InvalidData, without reading on.
std::string readFile(const std::filesystem::path &path, FileLimit limit = {});

/// Writes a temporary file and renames it, so that a reader, even on another
/// host, sees the old contents or the new. Creates missing folders. Throws
/// ErrorCode::Io, and then leaves no file behind.
void writeFileAtomically(const std::filesystem::path &path,
                         std::string_view contents);

/// Writes through a link, or to a pipe or device. Throws ErrorCode::Io.
void writeFileInPlace(const std::filesystem::path &path,
                      std::string_view contents);

/// Writes all of `contents`, or returns false and sets errno.
bool writeAll(int descriptor, std::string_view contents);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_FILES_H
