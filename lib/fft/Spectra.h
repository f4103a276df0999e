// The spectra of frames that fit a tile, in one trip through memory.

#ifndef DSPK_LIB_FFT_SPECTRA_H
#define DSPK_LIB_FFT_SPECTRA_H

#include "lib/fft/Tile.h"
#include "lib/fft/Trips.h"

namespace dspk::fft::detail {

/// How many times as long as full tiles the trips of complex rows take, and
/// those of real rows with their untangling.
inline constexpr double kComplexTripCost = 1.5, kRealTripCost = 2.1;

/// Frames, and what is done to them as they are read.
struct WindowedFrames {
  Frames frames;
  std::optional<View> window;
  /// [B, 2, F], from find_levels. Only with a window.
  std::optional<View> levels;
};

/// Copies them to `y` [B, F, length], for when no tile suits them.
void cutFrames(Stream &stream, const WindowedFrames &input, const View &y);

class SpectrumTiles {
public:
  /// For `count` frames of each signal, with samples of `type`; or nothing, if
  /// tiles do not suit them.
  static std::optional<SpectrumTiles> choose(Device device, ElementType type,
                                             int64_t length, int64_t count);

  /// Outputs are [B, F, bins], with dense rows.
  void writeBins(Stream &stream, const WindowedFrames &input, const View &bins,
                 Direction direction, double scale) const;
  /// Bins 1 to `mirrored` count twice.
  void writePower(Stream &stream, const WindowedFrames &input,
                  const View &power, int64_t mirrored, double scale) const;

  /// Partial sums [G, B, bins, V] of the power of `count` frames, and the
  /// factor that they lack.
  std::pair<Array, double> sumPower(Stream &stream, const WindowedFrames &input,
                                    int64_t count, int64_t bins) const;

private:
  struct Launch;

  SpectrumTiles(Device device, ElementType type, int64_t points, int64_t width)
      : type(type), points(points), width(width),
        tile(device, type, points, width) {}

  /// What the kernel's bins must be multiplied by.
  double factor() const { return isComplex(type) ? 1 : 0.5; }
  void run(Stream &stream, const WindowedFrames &input,
           const Launch &launch) const;

  ElementType type;
  int64_t points, width;
  Tile tile;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_SPECTRA_H
