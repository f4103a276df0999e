// The tables with which a team transforms a tile in its scratch, as
// tile_passes.mlir describes them.

#ifndef DSPK_LIB_FFT_TILE_H
#define DSPK_LIB_FFT_TILE_H

#include "lib/support/TableCache.h"

#include <optional>

namespace dspk::fft::detail {

/// The transforms of a wide tile, as the kernels' fast cases have them. The
/// other kind of tile holds a single one.
inline constexpr int64_t kWide = 16;

/// Whether a length has no prime factor for which the kernels lack a butterfly.
bool isSmooth(int64_t length);

class Tile {
public:
  /// Whether so many smooth transforms fit the device's fast memory. `type`
  /// gives the precision, here and below.
  static bool fits(Device device, ElementType type, int64_t length,
                   int64_t width);

  /// The tile for `count` transforms, unless they are better done in trips,
  /// which take `tripCost` times as long as a full tile does.
  static std::optional<int64_t> chooseWidth(Device device, ElementType type,
                                            int64_t length, int64_t count,
                                            double tripCost);

  Tile(Device device, ElementType type, int64_t length, int64_t width);

  /// Those of a transform; and those of it and the transform back.
  View passes() const;
  const View &passesBothWays() const { return tables->arrays[0]; }
  const View &spots() const { return tables->arrays[1]; }
  const View &twiddles() const { return tables->arrays[2]; }
  /// The elements of its scratch.
  int64_t room() const { return tables->numbers[0]; }

private:
  std::shared_ptr<const dspk::detail::Tables> tables;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_TILE_H
