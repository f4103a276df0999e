#include "runtime/drivers/cpu/SharedObject.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"
#include "runtime/support/Files.h"
#include "runtime/support/Hash.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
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

/// dlopen knows a library by its path, and descriptors' numbers come round
/// again. Keeping each open would use up the process's allowance, so each
/// library spells a serial number in the path's redundant parts instead.
static std::string uniquePathTo(int descriptor) {
  static constinit std::atomic<uint64_t> serial = 0;
  std::string path;
  // Another copy of the runtime may be counting too.
  do {
    path = "/proc/self/fd";
    for (uint64_t bits = ++serial; bits != 0; bits >>= 1)
      path += bits & 1 ? "/." : "/";
    path += fmt::format("/{}", descriptor);
  } while (isLoaded(path));
  return path;
}

/// A profiler looks for symbols and lines once the process has ended, so it
/// needs a file that stays. Equal code shares one.
static void *loadFromFolder(std::string_view folder, std::string_view image,
                            std::string name) {
  name.resize(std::min(name.size(), kMaxNameBytes));
  std::ranges::replace(name, '/', '_');
  std::filesystem::path path =
      std::filesystem::absolute(folder) /
      fmt::format("{}-{:016x}.so", name, hashText(image));
  std::error_code ignored;
  // Writing it again would take the file from under a running profile.
  if (std::filesystem::file_size(path, ignored) != image.size())
    writeFileAtomically(path, image);
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    fail(ErrorCode::DeviceFailure,
         "cannot load CPU code from DSPK_CODE_DIR: {}", dlerror());
  return handle;
}

SharedObject::SharedObject(std::span<const std::byte> image,
                           const std::string &name) {
  std::string_view bytes(reinterpret_cast<const char *>(image.data()),
                         image.size());
  if (std::string_view folder = environment("DSPK_CODE_DIR"); !folder.empty()) {
    handle = loadFromFolder(folder, bytes, name);
    return;
  }
  int descriptor =
      memfd_create(name.substr(0, kMaxNameBytes).c_str(), MFD_CLOEXEC);
  bool isWritten = descriptor >= 0 && writeAll(descriptor, bytes);
  int error = errno;
  if (isWritten)
    handle = dlopen(uniquePathTo(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (descriptor >= 0)
    close(descriptor);
  if (!handle)
    fail(ErrorCode::DeviceFailure, "cannot load CPU code: {}",
         isWritten ? dlerror() : std::generic_category().message(error));
}

SharedObject::~SharedObject() { dlclose(handle); }

void *SharedObject::symbol(const std::string &name) const {
  void *address = dlsym(handle, name.c_str());
  if (!address)
    fail(ErrorCode::InvalidData,
         "the CPU code has no entry '{}'; compile the pack again", name);
  return address;
}

} // namespace dspk::cpu
