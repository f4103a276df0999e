// The points of one problem, as the kernels that measure them against centres
// take them.

#ifndef DSPK_LIB_CLUSTER_SAMPLE_H
#define DSPK_LIB_CLUSTER_SAMPLE_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

/// The centres that share each load of a point.
inline constexpr int64_t kQuad = 4;

/// `matrix` itself if its rows are dense, and else a copy in `storage`.
View withDenseRows(Stream &stream, const View &matrix, Array &storage);

/// [ceil(N / size), D * size]: the rows of `matrix` in groups of `size`, each
/// transposed. Zeros fill the last.
Array interleave(Stream &stream, const View &matrix, int64_t size);
/// The matrix of so many rows that interleave() would turn into `groups`.
Array deinterleave(Stream &stream, const View &groups, int64_t rows,
                   int64_t size);

/// Rejects what has made a sum over the points infinite or NaN.
void checkTotal(Stream &stream, std::string_view call, const View &points,
                double total);

/// Rejects any but a finite weight for each point, none negative and not all
/// zero.
void checkWeights(Stream &stream, std::string_view call, const View &weights,
                  const View &points);

struct Sample {
  Sample(Stream &stream, const View &points,
         const std::optional<View> &weights = {});

  int64_t count() const { return source.shape()[0]; }
  int64_t dimensions() const { return source.shape()[1]; }
  ElementType type() const { return source.type(); }
  bool isWeighted() const { return !weights.view().empty(); }

  View source;
  /// [T, 64 D].
  Array tiles;
  /// [N], or empty if all are 1.
  Array weights;
};

/// The rows that one launch may take, if each costs `work` differences. They
/// are a multiple of `step`. Between launches, Ctrl-C is heard.
int64_t rowsPerLaunch(Device device, int64_t work, int64_t step);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_SAMPLE_H
