// dspk-embed: the steps of dspk_add_kernels that need the runtime.

#include "dspk/Device.h"
#include "runtime/support/Files.h"
#include "tools/dspk-embed/Bindings.h"
#include "tools/dspk-embed/Tables.h"

#include <fmt/format.h>

#include <set>

using namespace dspk;
namespace fs = std::filesystem;

static constexpr std::string_view kUsage = R"(usage:
  dspk-embed PACK --namespace NAME      write PACK.h and PACK.cpp
  dspk-embed TABLE --for KERNELS -o FILE
                                        keep a tuning table's entries for one file
  dspk-embed --local-targets [-o FILE]  list the targets of this machine's devices
)";

static std::string localTargets() {
  std::set<std::string> targets;
  for (const DeviceInfo &device : Device::list())
    if (device.available())
      targets.insert(device.target);
  return fmt::format("{}\n", fmt::join(targets, ","));
}

/// Spares the build from remaking what depends on the file.
static void writeIfChanged(const fs::path &path, std::string_view contents) {
  if (!fs::exists(path) || detail::readFile(path) != contents)
    detail::writeFileAtomically(path, contents);
}

static void embedPack(const std::string &path, std::string_view cxxNamespace) {
  embed::Bindings bindings = embed::generateBindings(
      detail::readFile(path), fs::path(path).stem().string(), cxxNamespace);
  writeIfChanged(path + ".h", bindings.header);
  writeIfChanged(path + ".cpp", bindings.source);
}

int main(int argc, char **argv) try {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == "--local-targets") {
    fmt::print("{}", localTargets());
  } else if (words.size() == 3 && words[0] == "--local-targets" &&
             words[1] == "-o") {
    writeIfChanged(words[2], localTargets());
  } else if (words.size() == 3 && words[1] == "--namespace") {
    embedPack(words[0], words[2]);
  } else if (words.size() == 5 && words[1] == "--for" && words[3] == "-o") {
    writeIfChanged(words[4],
                   embed::excerptTable(words[0], detail::readFile(words[2])));
  } else {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  return 0;
} catch (const std::exception &error) {
  fmt::print(stderr, "dspk-embed: error: {}\n", error.what());
  return 1;
}
