#include "runtime/drivers/vulkan/Instance.h"

#include "runtime/drivers/gpu/SharedLibrary.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::driver::vulkan {

using detail::fail;

static std::string explain(VkResult result) {
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return "out of host memory";
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return "out of device memory";
  case VK_ERROR_TOO_MANY_OBJECTS:
    return "too many allocations";
  case VK_ERROR_DEVICE_LOST:
    return "the device was lost, to a fault or to the system's watchdog";
  case VK_ERROR_INITIALIZATION_FAILED:
    return "initialization failed";
  case VK_ERROR_INCOMPATIBLE_DRIVER:
    return "no Vulkan driver was found";
  case VK_ERROR_LAYER_NOT_PRESENT:
    return "a layer that the environment names is missing";
  default:
    return fmt::format("VkResult {}", static_cast<int>(result));
  }
}

void raise(VkResult result, std::string_view action) {
  bool exhausted = result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                   result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                   result == VK_ERROR_TOO_MANY_OBJECTS;
  fail(exhausted ? ErrorCode::OutOfMemory : ErrorCode::DeviceFailure,
       "cannot {}: {}", action, explain(result));
}

[[noreturn]] static void failWithoutDevice(std::string_view reason) {
  fail(ErrorCode::Unavailable,
       "{}; install the GPU's Vulkan driver, and check vulkaninfo and "
       "VK_ICD_FILENAMES",
       reason);
}

Instance::Instance() {
  SharedLibrary loader("DSPK_VULKAN_LIBRARY", {"libvulkan.so.1"},
                       "install the Vulkan loader (libvulkan1)");
  // The loader exports all of the core API that it knows.
  PFN_vkCreateInstance createInstance = nullptr;
  loader.bind(createInstance, "vkCreateInstance");
#define DSPK_INSTANCE_SYMBOL(name) loader.bind(name, #name);
#include "runtime/drivers/vulkan/Symbols.def"

  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pEngineName = "dspk",
                                   .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  if (VkResult result = createInstance(&info, nullptr, &handle); result < 0)
    failWithoutDevice(explain(result));

  findDevices();
  if (devices.empty()) {
    vkDestroyInstance(handle, nullptr);
    failWithoutDevice("no device");
  }
}

Instance::~Instance() { vkDestroyInstance(handle, nullptr); }

/// The loader reports an error when every driver comes up empty.
void Instance::findDevices() {
  uint32_t count = 0;
  if (vkEnumeratePhysicalDevices(handle, &count, nullptr) < 0)
    return;
  devices.resize(count);
  if (vkEnumeratePhysicalDevices(handle, &count, devices.data()) < 0)
    count = 0;
  devices.resize(count);
}

} // namespace dspk::driver::vulkan
