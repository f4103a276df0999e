// Runs a CPU variant under an emulator, with nothing of the runtime.
//
//   run-blocks CODE ENTRY IMAGE BLOCKS FAST_MEMORY_BYTES [ADDRESS_FIELD...]
//
// IMAGE holds the parameter block and then the arrays, and is updated in place.
// The fields named by their offsets hold positions in it.

#include "runtime/pack/Format.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

static int fail(const char *why) {
  std::fprintf(stderr, "run-blocks: %s\n", why);
  return 1;
}

static int64_t number(const char *text) {
  return std::strtoll(text, nullptr, 10);
}

int main(int argc, char **argv) {
  if (argc < 6)
    return fail("too few arguments");
  void *code = dlopen(argv[1], RTLD_NOW);
  auto entry = reinterpret_cast<dspk::schema::CpuEntry>(
      code ? dlsym(code, argv[2]) : nullptr);
  if (!entry)
    return fail(dlerror());

  int file = open(argv[3], O_RDWR);
  if (file < 0)
    return fail("cannot open the image");
  auto *image =
      static_cast<char *>(mmap(nullptr, lseek(file, 0, SEEK_END),
                               PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  if (image == MAP_FAILED)
    return fail("cannot map the image");
  for (int i = 6; i < argc; ++i)
    *reinterpret_cast<uintptr_t *>(image + number(argv[i])) +=
        reinterpret_cast<uintptr_t>(image);

  size_t bytes = number(argv[5]);
  std::align_val_t alignment{dspk::schema::kFastMemoryAlignment};
  void *fastMemory = operator new(bytes, alignment);
  for (int64_t block = 0; block < number(argv[4]); ++block) {
    std::memset(fastMemory, 0xFF,
                bytes); // NaN, for whatever is read unwritten.
    entry(image, block, fastMemory);
  }
  operator delete(fastMemory, alignment);
  return 0;
}
