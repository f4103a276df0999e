#include "codegen/Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

namespace dspk::compiler {

namespace fs = llvm::sys::fs;

/// A stream that is destroyed with an error aborts the program, so take it out.
static std::error_code writeAll(llvm::raw_fd_ostream &stream,
                                llvm::StringRef contents) {
  stream << contents;
  stream.flush();
  std::error_code code = stream.error();
  stream.clear_error();
  return code;
}

llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents) {
  std::error_code code;
  // A device or a pipe must not be renamed over.
  if (bool special = false;
      path == "-" || (!fs::is_other(path, special) && special)) {
    llvm::raw_fd_ostream stream(path, code);
    if (!code)
      code = writeAll(stream, contents);
  } else if (auto temporary = fs::TempFile::create(path + ".%%%%%%.tmp")) {
    llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
    code = writeAll(stream, contents);
    // keep(path) would copy over the earlier file if it could not rename.
    if (!code)
      code = fs::rename(temporary->TmpName, path);
    llvm::consumeError(code ? temporary->discard() : temporary->keep());
  } else {
    code = llvm::errorToErrorCode(temporary.takeError());
  }
  if (code)
    return llvm::createStringError("cannot write '" + path +
                                   "': " + code.message());
  return llvm::Error::success();
}

} // namespace dspk::compiler
