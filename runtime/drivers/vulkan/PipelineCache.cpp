#include "runtime/drivers/vulkan/PipelineCache.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Files.h"
#include "runtime/support/Hash.h"
#include "runtime/tuner/Cache.h"

namespace dspk::driver::vulkan {

using detail::LogLevel;

/// A larger file is ignored, and its one pipeline is compiled again.
static constexpr detail::FileLimit kPipelineLimit = {"a Vulkan pipeline", 256};

static std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", detail::hashText(bytes));
}

static std::string pathFor(const Adapter &adapter, const Code &code) {
  std::filesystem::path directory = detail::pipelineFolder();
  if (directory.empty())
    return "";
  const VkPhysicalDeviceProperties &device = adapter.properties;
  std::string key =
      fmt::format("{} {} {} {} {} {} {} ", device.vendorID, device.deviceID,
                  adapter.info.driverVersion, adapter.subgroupSize, code.hash,
                  code.entry, code.requirements.subgroupSize);
  key.append(std::begin(device.pipelineCacheUUID),
             std::end(device.pipelineCacheUUID));
  return directory / (digest(key) + detail::kPipelineExtension);
}

/// A file is a digest and then the data, for drivers crash on damaged data.
static std::string readChecked(const std::string &path) {
  try {
    std::string contents = detail::readFile(path, kPipelineLimit);
    size_t prefix = std::min(digest("").size(), contents.size());
    std::string data = contents.substr(prefix);
    if (contents.starts_with(digest(data)))
      return data;
    detail::log(LogLevel::Info, "ignoring the damaged file {}", path);
  } catch (const Error &error) {
    detail::log(LogLevel::Debug, "no cached pipeline: {}", error.what());
  }
  return "";
}

PipelineCache::PipelineCache(const Context &vk, const Code &code)
    : vk(vk), path(pathFor(vk.adapter, code)) {
  std::string data = path.empty() ? "" : readChecked(path);
  loadedBytes = data.size();
  cache = vk.create(vk.vkCreatePipelineCache, vk.vkDestroyPipelineCache,
                    {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                     .initialDataSize = data.size(),
                     .pInitialData = data.empty() ? nullptr : data.data()},
                    "create a pipeline cache");
}

void PipelineCache::save() const {
  size_t bytes = 0;
  if (path.empty() ||
      vk.vkGetPipelineCacheData(vk.device, handle(), &bytes, nullptr) < 0 ||
      bytes <= loadedBytes)
    return;
  std::string data(bytes, '\0');
  if (vk.vkGetPipelineCacheData(vk.device, handle(), &bytes, data.data()) !=
      VK_SUCCESS)
    return;
  data.resize(bytes);
  try {
    detail::writeFileAtomically(path, digest(data) + data);
  } catch (const Error &error) {
    detail::log(LogLevel::Info, "not caching a pipeline: {}", error.what());
  }
}

} // namespace dspk::driver::vulkan
