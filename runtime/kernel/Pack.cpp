#include "dspk/Pack.h"

#include "runtime/kernel/KernelState.h"
#include "runtime/kernel/Validate.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Files.h"
#include "runtime/support/Internals.h"
#include "runtime/support/Text.h"

#include <deque>

namespace dspk {

using namespace detail;

/// A kernel file's pack for every target takes a few mebibytes.
static constexpr FileLimit kPackLimit = {"a pack", 1024};

struct detail::PackState {
  PackState(std::span<const std::byte> bytes, std::string_view name,
            bool borrow)
      : name(name) {
    if (!borrow ||
        reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
      storage.assign(bytes.begin(), bytes.end());
      bytes = storage;
    }
    root = &validatePack(bytes, name);
    for (const schema::Kernel *kernel : *root->kernels())
      kernels.emplace_back(*kernel);
  }

  std::string name;
  std::vector<std::byte> storage;
  const schema::Pack *root = nullptr;
  std::deque<KernelState> kernels;
};

Pack Pack::load(const std::filesystem::path &path) {
  std::string contents = readFile(path, kPackLimit);
  return fromBytes(std::as_bytes(std::span(contents)), path.native());
}

Pack Pack::fromBytes(std::span<const std::byte> bytes, std::string_view name) {
  return Pack(std::make_shared<PackState>(bytes, name, /*borrow=*/false));
}

Pack Pack::fromStatic(std::span<const std::byte> bytes, std::string_view name) {
  return Pack(std::make_shared<PackState>(bytes, name, /*borrow=*/true));
}

std::string_view Pack::compilerVersion() const {
  return state->root->compiler_version()->string_view();
}

static Kernel handleTo(const std::shared_ptr<const PackState> &pack,
                       const KernelState &kernel) {
  return Internals::make<Kernel>(
      std::shared_ptr<const KernelState>(pack, &kernel));
}

std::vector<Kernel> Pack::kernels() const {
  std::vector<Kernel> handles;
  for (const KernelState &kernel : state->kernels)
    handles.push_back(handleTo(state, kernel));
  return handles;
}

Kernel Pack::kernel(std::string_view name) const {
  for (const KernelState &kernel : state->kernels)
    if (kernel.signature.name == name)
      return handleTo(state, kernel);
  reject("{} has no kernel '{}'; it has: {}", state->name, name,
         join(kernels(), &Kernel::name));
}

} // namespace dspk
