// An entry is the code, then the key of the code as a checksum.

#include "codegen/CodeCache.h"

#include "codegen/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

namespace dspk::compiler {

/// Several whole libraries for every target, or a few deep searches.
static constexpr uint64_t kMaxCacheBytes = 512 << 20;

CodeCache::CodeCache() {
  llvm::SmallString<128> path;
  if (std::optional<std::string> chosen =
          llvm::sys::Process::GetEnv("DSPK_VARIANT_CACHE"))
    path = *chosen;
  else if (llvm::sys::path::cache_directory(path))
    llvm::sys::path::append(path, "dspk-variants");
  if (!path.empty() && !llvm::sys::fs::create_directories(path))
    folder = path.str();
}

std::string CodeCache::getKey(llvm::ArrayRef<llvm::StringRef> inputs) {
  llvm::BLAKE3 hash;
  for (llvm::StringRef input : inputs) {
    hash.update(std::to_string(input.size()) + ":");
    hash.update(input);
  }
  return llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
}

std::string CodeCache::getPath(llvm::StringRef key) const {
  return folder + "/llvmcache-" +
         key.str(); // The prefix that pruneCache wants.
}

std::optional<std::string> CodeCache::find(llvm::StringRef key) const {
  if (folder.empty())
    return std::nullopt;
  auto entry = llvm::MemoryBuffer::getFile(getPath(key));
  if (!entry || (*entry)->getBufferSize() <= key.size())
    return std::nullopt;
  llvm::StringRef code = (*entry)->getBuffer().drop_back(key.size());
  if (!(*entry)->getBuffer().ends_with(getKey(code)))
    return std::nullopt;
  return code.str();
}

void CodeCache::store(llvm::StringRef key, llvm::StringRef code) const {
  if (folder.empty())
    return;
  llvm::consumeError(writeFile(getPath(key), code.str() + getKey(code)));
}

void CodeCache::prune() const {
  llvm::CachePruningPolicy policy;
  policy.MaxSizeBytes = kMaxCacheBytes;
  policy.Expiration = std::chrono::seconds(0);
  if (!folder.empty())
    llvm::pruneCache(folder, policy);
}

} // namespace dspk::compiler
