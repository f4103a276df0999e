#include "runtime/drivers/gpu/SharedLibrary.h"

#include "runtime/support/Diagnostics.h"

#include <climits>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>

namespace dspk::driver {

using detail::fail;

SharedLibrary::SharedLibrary(const char *variable,
                             std::initializer_list<const char *> names,
                             std::string_view advice) {
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
  if (const char *chosen = std::getenv(variable); chosen && *chosen) {
    handle = dlopen(chosen, kFlags);
    if (!handle)
      fail(ErrorCode::Unavailable, "{}; check {}", dlerror(), variable);
    return;
  }

  std::string firstError;
  for (const char *name : names) {
    handle = dlopen(name, kFlags);
    if (handle)
      return;
    if (firstError.empty())
      firstError = dlerror();
  }
  fail(ErrorCode::Unavailable, "{}; {}, or set {} to the library's path",
       firstError, advice, variable);
}

std::string SharedLibrary::path() const {
  link_map *map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
    return "the library";
  char resolved[PATH_MAX];
  return realpath(map->l_name, resolved) ? resolved : map->l_name;
}

void *SharedLibrary::find(const char *symbol) const {
  if (void *address = dlsym(handle, symbol))
    return address;
  fail(ErrorCode::Unavailable, "{} has no {}; install a newer version", path(),
       symbol);
}

} // namespace dspk::driver
