// A file that several threads read at once.

#ifndef DSPK_LIB_IO_INPUT_FILE_H
#define DSPK_LIB_IO_INPUT_FILE_H

#include <filesystem>
#include <span>

namespace dspk::io::detail {

/// Reads into the caller's memory. A mapping would count towards the process's
/// size, and crash it if the file shrank. Every failure throws ErrorCode::Io.
class InputFile {
public:
  explicit InputFile(const std::filesystem::path &path);
  InputFile(const InputFile &) = delete;
  InputFile &operator=(const InputFile &) = delete;
  ~InputFile();

  const std::string &name() const { return path; }
  /// When it was opened.
  int64_t size() const { return byteCount; }
  void read(int64_t offset, std::span<char> bytes) const;

private:
  [[noreturn]] void fail(std::string_view reason) const;

  std::string path;
  int64_t byteCount = 0;
  int descriptor = -1;
};

} // namespace dspk::io::detail

#endif // DSPK_LIB_IO_INPUT_FILE_H
