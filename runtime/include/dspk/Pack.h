// Reading the files that dspk-compile writes.

#ifndef DSPK_PACK_H
#define DSPK_PACK_H

#include "dspk/Kernel.h"

#include <filesystem>

namespace dspk {

namespace detail {
struct PackState;
} // namespace detail

/// Compiled kernels. A pack is checked whole when it is read, and a variant's
/// code is loaded when it first runs. The checks find damage, not malice: a
/// pack holds machine code, so trust it as you would a shared library.
class Pack {
public:
  static Pack load(const std::filesystem::path &path);
  /// Copies `bytes`. Errors call the pack `name`.
  static Pack fromBytes(std::span<const std::byte> bytes,
                        std::string_view name = "pack");
  /// Borrows `bytes`, which must outlive the pack and its kernels, if they are
  /// aligned to 8; copies them otherwise.
  static Pack fromStatic(std::span<const std::byte> bytes,
                         std::string_view name = "pack");

  std::string_view compilerVersion() const;
  std::vector<Kernel> kernels() const;
  /// Throws if there is none of that name.
  Kernel kernel(std::string_view name) const;

private:
  explicit Pack(std::shared_ptr<const detail::PackState> state)
      : state(std::move(state)) {}

  std::shared_ptr<const detail::PackState> state;
};

} // namespace dspk

#endif // DSPK_PACK_H
