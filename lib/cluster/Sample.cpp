#include "lib/cluster/Sample.h"

#include "dspk/Reduce.h"
#include "lib/cluster/Search.h"
#include "lib/support/Arrange.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::cluster::detail {

using dspk::detail::arrange;
using dspk::detail::reject;
using dspk::detail::splitAxis;

/// About a tenth of a second for a core. More makes Ctrl-C wait longer.
static constexpr int64_t kWorkPerLaunch = int64_t{1} << 32;

View withDenseRows(Stream &stream, const View &matrix, Array &storage) {
  if (matrix.strides()[1] == 1)
    return matrix;
  storage = Array(stream, matrix.type(), matrix.shape());
  arrange(stream, matrix, storage);
  return storage;
}

/// Calls `copy` with alike parts of a matrix and of its interleaved groups.
template <typename Copy>
static void pairUp(const View &matrix, const View &groups, int64_t size,
                   Copy copy) {
  int64_t rows = matrix.shape()[0], whole = rows / size;
  View turned = splitAxis(groups, 1, size).transpose(1, 2);
  if (whole > 0)
    copy(splitAxis(matrix, 0, size), turned.slice(0, 0, whole));
  if (whole * size < rows)
    copy(matrix.slice(0, whole * size, rows), turned.select(0, whole));
}

Array interleave(Stream &stream, const View &matrix, int64_t size) {
  Array groups(stream, matrix.type(),
               {ceilDiv(matrix.shape()[0], size), matrix.shape()[1] * size});
  pairUp(matrix, groups, size, [&](const View &rows, const View &grouped) {
    arrange(stream, rows, grouped);
  });
  return groups;
}

Array deinterleave(Stream &stream, const View &groups, int64_t rows,
                   int64_t size) {
  Array matrix(stream, groups.type(), {rows, groups.shape()[1] / size});
  pairUp(matrix, groups, size, [&](const View &some, const View &grouped) {
    arrange(stream, grouped, some);
  });
  return matrix;
}

void checkTotal(Stream &stream, std::string_view call, const View &points,
                double total) {
  if (std::isfinite(total))
    return;
  checkFinite(stream, call, "points", points);
  rejectOverflow(call, points.type());
}

void checkWeights(Stream &stream, std::string_view call, const View &weights,
                  const View &points) {
  using primitives::Reduction;
  dspk::detail::checkArray(call, "weights", weights, points.type(),
                           {points.shape()[0]});
  if (weights.empty())
    return;
  auto fold = [&](Reduction reduction) {
    return downloadReals(stream, primitives::reduce(stream, reduction, weights))
        .front();
  };
  double sum = fold(Reduction::Sum);
  if (!std::isfinite(sum))
    reject("{}: the weights hold NaN or infinity, or their sum overflows",
           call);
  if (double least = fold(Reduction::Min); least < 0)
    reject("{}: a weight is {}, but none may be negative", call, least);
  if (sum == 0)
    reject("{}: all weights are zero in {}", call, toString(weights.type()));
}

Sample::Sample(Stream &stream, const View &points,
               const std::optional<View> &weights)
    : source(points), tiles(interleave(stream, points, kTile)),
      weights(stream, points.type(), {weights ? count() : 0}) {
  if (weights)
    arrange(stream, *weights, this->weights);
}

int64_t rowsPerLaunch(Device device, int64_t work, int64_t step) {
  return step * ceilDiv(kWorkPerLaunch * dspk::detail::countWorkers(device),
                        work * step);
}

} // namespace dspk::cluster::detail
