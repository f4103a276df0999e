// A disk that fills, or a process that is killed, at a chosen point. Tests load
// this into a program with LD_PRELOAD.
//
// It counts the calls that change files in DSPK_FAULT_FOLDER. From number
// DSPK_FAULT_AT on they fail, or with DSPK_FAULT_KILLS set, the process dies.

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

static bool strikes(const char *call, const char *path) {
  static int calls = 0;
  const char *folder = std::getenv("DSPK_FAULT_FOLDER");
  if (std::strncmp(path, folder, std::strlen(folder)) != 0 ||
      __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) <
          std::atoi(std::getenv("DSPK_FAULT_AT")))
    return false;
  std::fprintf(stderr, "fault in %s\n", call);
  if (std::getenv("DSPK_FAULT_KILLS"))
    std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

static bool strikes(const char *call, int descriptor) {
  char link[32], path[PATH_MAX] = {};
  std::snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof(path) - 1) > 0 && strikes(call, path);
}

#define FORWARD(call, subject, ...)                                            \
  return strikes(#call, subject) ? -1                                          \
                                 : reinterpret_cast<decltype(&(call))>(        \
                                       dlsym(RTLD_NEXT, #call))(__VA_ARGS__)

extern "C" {

ssize_t write(int file, const void *bytes, size_t count) {
  FORWARD(write, file, file, bytes, count);
}

int fallocate(int file, int mode, off_t offset, off_t bytes) {
  FORWARD(fallocate, file, file, mode, offset, bytes);
}

int fsync(int file) { FORWARD(fsync, file, file); }

int linkat(int fromFolder, const char *from, int toFolder, const char *to,
           int flags) noexcept {
  FORWARD(linkat, to, fromFolder, from, toFolder, to, flags);
}

int rename(const char *from, const char *to) noexcept {
  FORWARD(rename, to, from, to);
}
}
