// Discrete cosine and sine transforms of any length, as in scipy.fft.
//
// An array may have any rank and strides. It is real, or complex with each part
// transformed on its own. Input and output are of one type and do not overlap,
// but a real input may also be I16 or U16, for which a returned array is F32.

#ifndef DSPK_COSINE_H
#define DSPK_COSINE_H

#include "dspk/Fft.h"

#include <vector>

namespace dspk::fft {

/// An axis to transform, and the length to which it is first cut or padded with
/// zeros.
struct CosineAxis {
  size_t axis = 0;
  std::optional<int64_t> length = {};
};

struct CosineOptions {
  /// From 1 to 4.
  int type = 2;
  /// With several, the calls are SciPy's dctn and its relatives.
  std::vector<CosineAxis> axes = {{}};
  Norm norm = Norm::Backward;
  /// Whether to weigh the ends so that the basis is orthogonal. By default they
  /// are if the norm is Ortho.
  std::optional<bool> orthogonalize = {};
};

void dct(Stream &stream, const View &x, const View &y,
         const CosineOptions &options = {});
[[nodiscard]] Array dct(Stream &stream, const View &x,
                        const CosineOptions &options = {});

/// The inverse of dct with the same options.
void idct(Stream &stream, const View &x, const View &y,
          const CosineOptions &options = {});
[[nodiscard]] Array idct(Stream &stream, const View &x,
                         const CosineOptions &options = {});

void dst(Stream &stream, const View &x, const View &y,
         const CosineOptions &options = {});
[[nodiscard]] Array dst(Stream &stream, const View &x,
                        const CosineOptions &options = {});

void idst(Stream &stream, const View &x, const View &y,
          const CosineOptions &options = {});
[[nodiscard]] Array idst(Stream &stream, const View &x,
                         const CosineOptions &options = {});

} // namespace dspk::fft

#endif // DSPK_COSINE_H
