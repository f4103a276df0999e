// The parts of the pack format that lie outside its FlatBuffer. The compiler
// and the runtime share this header and Pack.fbs, and nothing else.

#ifndef DSPK_RUNTIME_PACK_FORMAT_H
#define DSPK_RUNTIME_PACK_FORMAT_H

#include <array>
#include <cstdint>

namespace dspk::schema {

inline constexpr std::array<char, 4> kMagic = {'D', 'S', 'P', 'K'};
inline constexpr uint32_t kFormatVersion = 1;

/// Starts every pack, little-endian.
struct Header {
  std::array<char, 4> magic;
  uint32_t version;
  /// The length of the FlatBuffer that follows, and its XXH3-64.
  uint64_t bytes;
  uint64_t checksum;
};
static_assert(sizeof(Header) == 24);

/// The push constants that every Vulkan device offers.
inline constexpr uint32_t kPushConstantBytes = 128;

/// The alignment of a CPU entry's fast memory: a cache line.
inline constexpr uint32_t kFastMemoryAlignment = 64;

/// Runs one block of a CPU variant. Calls that run at once need fast memory
/// of their own; its contents on entry do not matter.
using CpuEntry = void (*)(const void *parameters, int64_t block,
                          void *fastMemory);

} // namespace dspk::schema

#endif // DSPK_RUNTIME_PACK_FORMAT_H
