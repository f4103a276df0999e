// The one kernel that the driver tests launch. The files beside this one are
// its forms for each kind of device; this is the reference.
//
// Thread `skip + i` of the grid, for each i below `count`, stores
// mixed(input[i], i, rounds) in output[i]. So a huge grid needs little memory,
// and launches that are lost, repeated or reordered change the result.

#ifndef DSPK_TESTS_DRIVERS_KERNELS_MIX_H
#define DSPK_TESTS_DRIVERS_KERNELS_MIX_H

#include <cstddef>
#include <cstdint>

namespace dspk::test {

inline constexpr uint32_t kMixThreads = 64;

/// The unused bytes that precede the parameters in the kernel's wide form,
/// which makes them too many for push constants.
inline constexpr uint32_t kMixPadding = 128;

struct MixParameters {
  uint64_t output;
  uint64_t input;
  uint64_t skip;
  uint64_t count;
  uint64_t firstBlock;
  uint32_t rounds;
};

/// Without the padding that ends the struct.
inline constexpr size_t kMixParameterBytes =
    offsetof(MixParameters, rounds) + sizeof(uint32_t);

constexpr uint32_t mixed(uint32_t x, uint64_t i, uint32_t rounds) {
  for (uint32_t round = 0; round < rounds; ++round)
    x = x * 1664525 + static_cast<uint32_t>(i);
  return x;
}

/// The work of one thread, where addresses are the host's.
inline void mixElement(const MixParameters &parameters, uint64_t i) {
  reinterpret_cast<uint32_t *>(parameters.output)[i] =
      mixed(reinterpret_cast<const uint32_t *>(parameters.input)[i], i,
            parameters.rounds);
}

} // namespace dspk::test

#endif // DSPK_TESTS_DRIVERS_KERNELS_MIX_H
