#include "runtime/drivers/cpu/SharedObject.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Files.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace dspk::cpu {

using namespace detail;

/// Linux refuses a name of more than 249 bytes.
static constexpr size_t kMaxNameBytes = 200;

static bool isLoaded(const std::string &path) {
  void *handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle)
    dlclose(handle);
  return handle != nullptr;
}

SharedObject::SharedObject(std::span<const std::byte> image,
                           const std::string &name) {
  descriptor = memfd_create(name.substr(0, kMaxNameBytes).c_str(), MFD_CLOEXEC);
  if (descriptor < 0 ||
      !writeAll(descriptor,
                {reinterpret_cast<const char *>(image.data()), image.size()})) {
    std::string reason = std::generic_category().message(errno);
    if (descriptor >= 0)
      close(descriptor);
    fail(ErrorCode::DeviceFailure, "cannot put CPU code in a memory file: {}",
         reason);
  }

  // dlopen knows a library by its path, so the descriptor stays open to keep
  // the path unique. An earlier library may still have had this number, if it
  // could not be unloaded or a forked child closed its descriptors.
  std::string path = fmt::format("/proc/self/fd/{}", descriptor);
  while (isLoaded(path))
    path.insert(path.rfind('/'), "/.");

  handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    std::string reason = dlerror();
    close(descriptor);
    fail(ErrorCode::DeviceFailure, "cannot load CPU code: {}", reason);
  }
}

SharedObject::~SharedObject() {
  dlclose(handle);
  close(descriptor);
}

void *SharedObject::symbol(const std::string &name) const {
  void *address = dlsym(handle, name.c_str());
  if (!address)
    fail(ErrorCode::InvalidData,
         "the CPU code has no entry '{}'; compile the pack again", name);
  return address;
}

} // namespace dspk::cpu
