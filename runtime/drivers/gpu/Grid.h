// Splitting a launch into dispatches that a device accepts.

#ifndef DSPK_RUNTIME_DRIVERS_GPU_GRID_H
#define DSPK_RUNTIME_DRIVERS_GPU_GRID_H

#include "runtime/drivers/Driver.h"
#include "runtime/support/Diagnostics.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace dspk::driver {

/// The most blocks whose threads can be counted in 32 bits. AMD's dispatch
/// packets hold that count, and HIP has been known to truncate it silently.
constexpr uint32_t blocksWithin32Bits(uint32_t threads) {
  return UINT32_MAX / std::max(threads, 1U);
}

class GridSplitter {
public:
  GridSplitter(const Code &code, uint32_t maxBlocks)
      : firstBlock(code.firstBlock),
        // Code may take its group id for a signed number.
        maxBlocks(std::min<int64_t>(maxBlocks, INT32_MAX)) {}

  /// Calls `dispatch(parameters, blocks)` for each piece of `launch`.
  template <typename Dispatch>
  void split(const Launch &launch, Dispatch dispatch) const {
    if (launch.blocks <= maxBlocks) [[likely]]
      return dispatch(launch.parameters, static_cast<uint32_t>(launch.blocks));

    if (launch.blocks > reach())
      detail::fail(ErrorCode::Unsupported,
                   "a launch of {} blocks exceeds the {} that this code can "
                   "run on this device; pass the data in pieces",
                   launch.blocks, reach());

    static_assert(std::endian::native == std::endian::little);
    alignas(16) std::byte parameters[kMaxParameterBytes];
    std::ranges::copy(launch.parameters, parameters);
    for (int64_t first = 0; first < launch.blocks; first += maxBlocks) {
      std::memcpy(parameters + firstBlock->offset, &first, firstBlock->bytes);
      dispatch(
          std::span<const std::byte>(parameters, launch.parameters.size()),
          static_cast<uint32_t>(std::min(maxBlocks, launch.blocks - first)));
    }
  }

private:
  /// How many blocks the code can tell apart.
  int64_t reach() const {
    if (!firstBlock)
      return maxBlocks;
    return INT64_MAX >> (64 - 8 * firstBlock->bytes);
  }

  std::optional<Field> firstBlock;
  int64_t maxBlocks;
};

} // namespace dspk::driver

#endif // DSPK_RUNTIME_DRIVERS_GPU_GRID_H
