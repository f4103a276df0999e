// Cosine and sine transforms of dense rows, each by one Fourier transform.

#ifndef DSPK_LIB_FFT_COSINE_ROWS_H
#define DSPK_LIB_FFT_COSINE_ROWS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::fft::detail {

struct CosineRows {
  Stream &stream;
  /// From 1 to 4.
  int type;
  bool sine;
  int64_t length;
  double scale = 1;
  bool orthogonalize = false;

  /// The length of the Fourier transform of the rows' symmetric extension.
  int64_t period() const {
    return 2 * (type != 1 ? length : sine ? length + 1 : length - 1);
  }

  /// For two F32 or F64 matrices, which may be the same.
  void run(const View &x, const View &y) const;

private:
  void runFirst(const View &x, const View &y) const;
  void runSecond(const View &x, const View &y) const;
  void runThird(const View &x, const View &y) const;
  void runEvenFourth(const View &x, const View &y) const;
  void runOddFourth(const View &x, const View &y) const;

  Array makeBins(const View &x, int64_t count) const;
  Array unzippedBins(const View &x, double odd, double alternate) const;
  Array samplesOf(const View &bins, int64_t count) const;

  double sign() const { return sine ? -1 : 1; }
  /// The weight of an input at an end. That of an output is its inverse.
  double endWeight() const;
  /// The angle by which half a sample turns the first bin.
  double step() const;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_COSINE_ROWS_H
