// Cosine and sine transforms of dense rows, each by one Fourier transform.

#ifndef DSPK_LIB_FFT_COSINE_ROWS_H
#define DSPK_LIB_FFT_COSINE_ROWS_H

#include "lib/support/TableCache.h"

namespace dspk::fft::detail {

struct CosineForm {
  /// From 1 to 4.
  int type;
  /// A sine transform is a cosine transform with one side reversed, and the
  /// other's signs alternating.
  bool sine;
  int64_t length;
  double scale = 1;
  bool orthogonalize = false;

  /// The length of the Fourier transform of the rows' symmetric extension.
  int64_t period() const {
    return 2 * (type != 1 ? length : sine ? length + 1 : length - 1);
  }

  /// For tables that depend on all of this. It must not outlive the form.
  dspk::detail::TableKey key(std::string_view kind, ElementType real) const {
    return {kind, real, {type, length, 2 * sine + orthogonalize}, {&scale, 1}};
  }
};

/// One transform, prepared for many batches of rows.
class CosineRows : private CosineForm {
public:
  /// `real` is F32 or F64.
  CosineRows(Stream &stream, ElementType real, const CosineForm &form);

  /// For two matrices of that type, which may be the same.
  void run(const View &x, const View &y) const;

private:
  dspk::detail::Tables makeTurns(Stream &on, ElementType real) const;
  void runFirst(const View &x, const View &y) const;

  Array pairUp(const View &x, int64_t first, int64_t last, int64_t stride,
               bool swap) const;
  Array unzippedBins(const View &x, double odd, double alternate) const;
  Array samplesOf(const View &bins, int64_t count) const;

  Stream &stream;
  std::shared_ptr<const dspk::detail::Tables> tables;
  /// A factor for each bin of the Fourier transform. They include the scale.
  View turns;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_COSINE_ROWS_H
