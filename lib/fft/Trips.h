// Complex transforms of smooth lengths, in as few trips through memory as the
// device's tiles allow.

#ifndef DSPK_LIB_FFT_TRIPS_H
#define DSPK_LIB_FFT_TRIPS_H

#include "lib/fft/Rows.h"

namespace dspk::fft::detail {

/// The sign of the exponent, negated.
enum class Direction : int8_t { Forward = 1, Inverse = -1 };

inline double signOf(Direction direction) {
  return static_cast<int>(direction);
}

/// A table [rows, columns] of exp(-2 pi i k / length), with k = offset + j
/// (base + i step) at [i, j].
struct Powers {
  int64_t length;
  int64_t base = 0, step = 0, offset = 0;
};
Array makeRoots(Stream &stream, ElementType type, int64_t rows, int64_t columns,
                const Powers &powers);

/// Transforms dense rows [B, C, N], each as a matrix of columns.
void transformInTrips(Stream &stream, const View &x, const View &y,
                      Direction direction, double scale);

/// The same for arrays in which the C rows are neighbours in memory.
void transformColumns(Stream &stream, const View &x, const View &y,
                      Direction direction, double scale);

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_TRIPS_H
