// Transforms of one length, prepared for many batches of rows.

#ifndef DSPK_LIB_FFT_TRANSFORM_H
#define DSPK_LIB_FFT_TRANSFORM_H

#include "lib/fft/Rows.h"

#include <memory>

namespace dspk::fft::detail {

struct Twiddles;

/// The sign of the exponent, negated.
enum class Direction : int8_t { Forward = 1, Inverse = -1 };

/// Rejects a length that is not positive, or that no memory could hold.
void checkLength(std::string_view call, int64_t length);

/// The least length from `least` on whose transform is among the fastest.
int64_t fastLength(int64_t least);

class Transform {
public:
  /// `type` gives the precision.
  Transform(Stream &stream, ElementType type, int64_t length);

  /// Transforms each row of `x`, cut or padded to the length, and multiplies by
  /// `scale`. It takes what pad() takes, in any layout.
  void run(const View &x, const View &y, Direction direction,
           double scale = 1) const;

private:
  void runRows(const View &x, const View &y, double sign, double scale) const;
  void runPasses(const View &x, const View &y, double sign, double scale) const;
  void runBluestein(const View &x, const View &y, double sign,
                    double scale) const;

  Stream &stream;
  ElementType type;
  int64_t length;

  /// The first of three ways that suits the length: in scratch;
  const Twiddles *twiddles = nullptr;
  /// in passes through memory;
  std::vector<int64_t> radices;
  Array roots;
  /// or as a convolution with a chirp, by a longer transform.
  std::unique_ptr<Transform> longer;
  Array chirp;
  Array chirpSpectrum;
};

/// Between real rows and the first length / 2 + 1 bins of their spectra.
class RealTransform {
public:
  RealTransform(Stream &stream, ElementType type, int64_t length);

  void forward(const View &x, const View &y, double scale = 1) const;
  void inverse(const View &x, const View &y, double scale = 1) const;

private:
  void forwardRows(const View &x, const View &y, double scale) const;
  void inverseRows(const View &x, const View &y, double scale) const;
  int64_t rowBytes() const;

  Stream &stream;
  /// Complex.
  ElementType type;
  int64_t length;
  /// An even number of samples is transformed as half as many complex ones.
  int64_t complexLength;
  Transform transform;
  Array roots;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_TRANSFORM_H
