#include "Fuzzer.h"

#include "runtime/include/dspk/Error.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace dspk::fuzz {

static const Parser *chosen;
static std::string_view scratch;

void require(bool condition, const char *what) {
  if (condition)
    return;
  std::fprintf(stderr, "it does not hold that %s\n", what);
  std::abort();
}

std::string writeScratch(std::string_view name, std::string_view contents) {
  std::string path = std::string(scratch).append("/").append(name);
  FILE *file = std::fopen(path.c_str(), "wb");
  require(file, "the scratch folder can be written");
  std::fwrite(contents.data(), 1, contents.size(), file);
  std::fclose(file);
  return path;
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

/// libFuzzer leaves alone the options that start with two dashes.
extern "C" int LLVMFuzzerInitialize(const int *argc, char ***argv) {
  for (std::string_view word : std::span(*argv, *argc)) {
    std::string_view value = word.substr(word.find('=') + 1);
    if (word.starts_with("--scratch="))
      scratch = value;
    for (const Parser &parser : parsers())
      if (word.starts_with("--parser=") && value == parser.name)
        chosen = &parser;
  }
  if (!chosen || scratch.empty()) {
    std::fputs("give --parser=NAME and --scratch=FOLDER\n", stderr);
    std::exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  chosen->parse({reinterpret_cast<const char *>(data), size});
  return 0;
} catch (const Error &) {
  return 0;
}

// NOLINTEND(readability-identifier-naming)

} // namespace dspk::fuzz
