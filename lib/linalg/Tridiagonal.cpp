// Tridiagonal eigenproblems. kernels_src/linalg/tridiagonal.mlir describes the
// method.

#include "dspk/Matmul.h"
#include "dspk/Tuning.h"
#include "lib/linalg/Eigensolvers.h"
#include "lib/linalg/Support.h"
#include "tridiagonal.dspk.h"

namespace dspk::linalg::detail {
namespace {

using enum ElementType;

/// A leaf is solved step by step, which a core does well and a team does not.
/// Smaller leaves take more levels of merges. The kernel takes at most 32.
constexpr int64_t kLeafOfCore = 32;
constexpr int64_t kLeafOfTeam = 12;

/// Merges pairs of blocks, of which a matrix of `order` rows has `pairs`.
/// `halves` [2 Q, R, H] has their vectors' first and last rows, and any
/// between. `values` [Q, 2 H] is replaced. Returns the new vectors in terms of
/// the old.
Array merge(Stream &stream, const View &values, const View &halves,
            const View &couplings, int64_t pairs, int64_t order) {
  // Variants deflate differently, which a trial would take for a fault.
  ScopedTuningMode untuned(TuningMode::Off);
  int64_t blocks = values.shape()[0], size = values.shape()[1];
  View upper = halves.slice(0, 0, 2 * blocks, 2);
  View lower = halves.slice(0, 1, 2 * blocks, 2);
  Array sorted(stream, F64, {blocks, 2, size});
  Array sources(stream, I32, {blocks, size});
  kernels::sortPoles(stream, values, upper.select(1, upper.shape()[1] - 1),
                     lower.select(1, 0), couplings, sorted, sources, pairs,
                     order);

  Array poles(stream, F64, {blocks, 4, size});
  Array links(stream, I32, {blocks, 3, size});
  Array counts(stream, I32, {blocks, 2});
  kernels::deflate(stream, sorted, sources, couplings, poles, links, counts,
                   pairs, order);

  Array roots(stream, F64, {blocks, 2, size});
  Array weights(stream, F64, {blocks, size});
  Array u(stream, F64, {blocks, size, size});
  kernels::findRoots(stream, poles, counts, couplings, roots, values);
  kernels::fitWeights(stream, poles, counts, roots, weights);
  kernels::mergeVectors(stream, poles, links, counts, roots, weights, u);
  return u;
}

} // namespace

Eigensystem solveTridiagonal(Stream &stream, const View &diagonal,
                             const View &couplings, bool withVectors) {
  int64_t count = diagonal.shape()[0], order = diagonal.shape()[1];
  int64_t largest =
      teamsPerUnit(stream.device()) > 1 ? kLeafOfTeam : kLeafOfCore;
  int64_t blocks = 1;
  while (blocks * largest < order)
    blocks *= 2;
  int64_t size = ceilDiv(order, blocks), padded = blocks * size;

  int64_t width = withVectors || blocks > 1 ? size : 0;
  Array values(stream, F64, {count, padded});
  Array vectors(stream, F64, {count * blocks, width, size});
  {
    ScopedTuningMode untuned(TuningMode::Off);
    kernels::solveLeaves(stream, diagonal, couplings,
                         values.view().reshape({count, blocks, size}),
                         vectors.view().reshape({count, blocks, width, size}));
  }
  if (blocks == 1)
    return {std::move(values), std::move(vectors)};

  // The values need only the first and the last row of each block's vectors.
  auto needed = [&](const View &rows) {
    int64_t all = rows.shape()[1];
    return withVectors ? rows : rows.slice(1, 0, all, all - 1);
  };
  Array joints = zeros(stream, F64, {count, padded});
  stream.copy(couplings, joints.view().slice(1, 0, order));
  for (View halves = needed(vectors); blocks > 1; size *= 2) {
    blocks /= 2;
    Dims shape{count * blocks, 2 * size};
    Array u = merge(stream, values.view().reshape(shape), halves,
                    joints.view().reshape(shape), blocks, order);
    Array merged(stream, F64, {shape[0], 2 * halves.shape()[1], 2 * size});
    matmul(stream, halves, u.view().reshape({2 * shape[0], size, 2 * size}),
           merged.view().reshape({2 * shape[0], halves.shape()[1], 2 * size}));
    vectors = std::move(merged);
    halves = needed(vectors);
  }
  return {std::move(values), std::move(vectors)};
}

} // namespace dspk::linalg::detail
