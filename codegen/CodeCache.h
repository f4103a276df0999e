// Compiled code on disk, found by the content that it was compiled from.

#ifndef DSPK_CODEGEN_CODECACHE_H
#define DSPK_CODEGEN_CODECACHE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace dspk::compiler {

/// Failures to read or write are misses, so a build never depends on it. It
/// lives in DSPK_VARIANT_CACHE, which if empty turns it off, or else in the
/// user's cache folder.
class CodeCache {
public:
  CodeCache();

  static std::string getKey(llvm::ArrayRef<llvm::StringRef> inputs);
  std::optional<std::string> find(llvm::StringRef key) const;
  void store(llvm::StringRef key, llvm::StringRef code) const;
  /// Drops the entries unused for longest, once there are too many bytes.
  void prune() const;

private:
  std::string getPath(llvm::StringRef key) const;

  std::string folder;
};

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_CODECACHE_H
