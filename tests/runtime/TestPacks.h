// Packs built around TestKernels.cpp, without the compiler.

#ifndef DSPK_TESTS_RUNTIME_TEST_PACKS_H
#define DSPK_TESTS_RUNTIME_TEST_PACKS_H

#include "dspk/Pack.h"

#include <functional>

namespace dspk::schema {
struct KernelT;
struct ExprT;
} // namespace dspk::schema

namespace dspk::test {

#if defined(__x86_64__)
inline constexpr const char *kHostTarget = "x86-64-v2";
#else
inline constexpr const char *kHostTarget = "aarch64";
#endif

struct VariantSpec {
  /// The schedule, by which tests know the variant.
  std::string name = "plain";
  std::string layout = "general";
  /// What a block takes on the fake GPU's clock, in nanoseconds.
  unsigned cost = 1;
  /// Formulas are postfix, as in "T K - 1 +".
  std::string blockCycles = "1";
  /// Empty for the kernel's correct entry.
  std::string entry;
  std::string target = kHostTarget;
  /// These two hold for every array of the kernel's highest rank.
  int unitAxis = -1;
  unsigned alignment = 0;
  std::string condition;
  std::vector<std::pair<std::string, int64_t>> fixed;
  unsigned indexBits = 64;
  std::string iterations;
  /// Changes the code's hash, but not what it does.
  std::string revision;
};

using Specs = std::vector<VariantSpec>;
using Edit = std::function<void(schema::KernelT &)>;

/// A pack of filter(); see TestKernels.h. `edit` may spoil it before it is
/// sealed.
std::vector<std::byte> filterPack(const Specs &specs = {{}},
                                  const Edit &edit = {});
Kernel filterKernel(const Specs &specs = {{}}, const Edit &edit = {});

/// bump(a: inout f32 [N], step: i16) adds `step` to a.
Kernel bumpKernel(const Specs &specs = {{}});
/// staged(a: inout f32 [N]) adds 1 to a dense array, by way of a zeroed
/// workspace of `bytes` and a finishing dispatch.
Kernel stagedKernel(const std::string &bytes, const Specs &specs = {{}});
/// probe(a: out u64 [N]) writes the id of each block's thread.
Kernel probeKernel();
/// sized(a: out f32 [length]) writes the tunable `chunk`, 4 or 8 and by default
/// 8. `length` is a formula over `chunk` and the shape size N.
Kernel sizedKernel(const std::string &length, const Specs &specs);

/// Rewrites the header's length and checksum to match the body.
void reseal(std::vector<std::byte> &pack);

} // namespace dspk::test

#endif // DSPK_TESTS_RUNTIME_TEST_PACKS_H
