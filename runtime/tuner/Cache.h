// The tuner's memory, in this process and on disk.

#ifndef DSPK_RUNTIME_TUNER_CACHE_H
#define DSPK_RUNTIME_TUNER_CACHE_H

#include "runtime/tuner/CacheFormat.h"

#include <filesystem>
#include <memory>

namespace dspk::detail {

/// What this process knows of a class, which is empty if nothing. The disk is
/// read only the first time, so that choices hold still.
std::shared_ptr<const CacheEntry> recallEntry(const std::string &device,
                                              const std::string &problem);

/// The same, with what other processes have written since.
CacheEntry refreshEntry(const std::string &device, const std::string &problem);

/// Makes the entry what this process knows.
void rememberEntry(const CacheEntry &entry);
/// Adds it to the disk cache, or warns once if that fails.
void saveEntry(CacheEntry entry);

/// Where the Vulkan driver keeps its pipelines, which are cleared with the
/// timings. Empty if there is no disk cache.
std::filesystem::path pipelineFolder();
inline constexpr const char *kPipelineExtension = ".pipeline";

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_CACHE_H
