// Circular convolution, as a product of spectra.

#ifndef DSPK_LIB_FFT_CIRCULAR_H
#define DSPK_LIB_FFT_CIRCULAR_H

#include "lib/fft/Tile.h"
#include "lib/fft/Trips.h"

namespace dspk::fft::detail {

/// The spectra [B, length] of taps [1, B, K], divided by the length. Where one
/// is taken below, B may be 1 for all.
Array makeResponse(Stream &stream, const View &taps, int64_t length);

/// Convolves rows [B, C, *], padded to the response's length, in several trips
/// through memory. The result is of `type`, and is real only if the rows and
/// the taps are, and the length is even.
Array convolveRows(Stream &stream, const View &rows, const View &response,
                   ElementType type);

/// The same for frames that fit a tile, in one trip.
class CircularTiles {
public:
  /// For `count` frames of each signal; or nothing, if tiles do not suit them.
  static std::optional<CircularTiles> choose(Device device, ElementType from,
                                             ElementType to, int64_t length,
                                             int64_t count);

  struct Filter {
    View response;
    /// Multiplies the samples and the results, if those are complex.
    std::optional<View> chirp;
    /// Inverse conjugates both.
    Direction direction = Direction::Forward;
    double scale = 1;
  };

  /// Of each frame's result, `kept` samples from `skip` on go to `y` [B, L],
  /// one frame after another.
  void run(Stream &stream, const Frames &frames, const Filter &filter,
           int64_t skip, int64_t kept, const View &y) const;
  /// The start of each result, for dense rows [B, C, *].
  void runOnRows(Stream &stream, const View &x, const Filter &filter,
                 const View &y) const;

private:
  CircularTiles(Device device, ElementType type, int64_t length, int64_t width)
      : width(width), tile(device, type, length, width) {}

  int64_t width;
  Tile tile;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_CIRCULAR_H
