// Eigenproblems by way of the tridiagonal form.
// kernels_src/linalg/householder.mlir describes the method.

#include "dspk/Matmul.h"
#include "dspk/Tuning.h"
#include "householder.dspk.h"
#include "lib/linalg/Eigensolvers.h"
#include "lib/linalg/Support.h"

namespace dspk::linalg::detail {
namespace {

using enum ElementType;

/// Eigenvalues are off by some ulps of F64 of the largest. So where a variance
/// is this share of the peak, it keeps 7 digits. A higher limit keeps more, and
/// leaves more matrices to Jacobi's method, which is much slower.
constexpr double kFaintestDiagonal = 1e-8;

/// Rows start at multiples of so many elements, so that no vector straddles two
/// lines of the cache.
constexpr int64_t kRowUnit = 8;

/// The least rows for each of the cores that share a step. Fewer would not
/// repay the launch, nor that cores which share keep both triangles.
constexpr int64_t kRowsPerCore = 96;
constexpr int64_t kFewestCoresToShare = 3;

/// The reflections that are applied together. More make better products, but
/// take longer to join.
constexpr int64_t kShortestPanel = 16;
constexpr int64_t kLongestPanel = 64;
constexpr int64_t kPanelsWanted = 8;

/// The teams that share the `rows` that are left of each of `count` matrices.
int64_t countStrips(Device device, int64_t count, int64_t rows) {
  int64_t teams = ceilDiv(countWorkers(device) * teamsPerUnit(device), count);
  if (teamsPerUnit(device) > 1)
    return std::min(teams, rows);
  teams = std::min(teams, rows / kRowsPerCore);
  return teams < kFewestCoresToShare ? 1 : teams;
}

/// The ascending order of each row of `numbers`, both ways.
struct Ranking {
  Ranking(Stream &stream, const View &numbers)
      : places(stream, I32, numbers.shape()),
        sources(stream, I32, numbers.shape()) {
    kernels::orderNumbers(stream, numbers, places, sources);
  }

  Array places;
  Array sources;
};

/// The reflections that make a batch of matrices tridiagonal.
class Reflections {
public:
  /// Uses up `work`.
  Reflections(Stream &stream, const View &work);

  View diagonal() const { return bands.view().select(0, 0).slice(1, 0, order); }
  View couplings() const {
    return bands.view().select(0, 1).slice(1, 0, order);
  }
  /// Takes the tridiagonal form's vectors to the matrices'.
  void undo(const View &z);

private:
  Stream &stream;
  int64_t count;
  int64_t order;
  /// The mirrors make whole panels, and there is at least one of zeros.
  int64_t panels;
  int64_t panel;
  Array mirrors;
  Array bands;
};

Reflections::Reflections(Stream &stream, const View &work)
    : stream(stream), count(work.shape()[0]), order(work.shape()[1]),
      panels(ceilDiv(order + 1, std::clamp(order / kPanelsWanted,
                                           kShortestPanel, kLongestPanel))),
      panel(ceilDiv(order + 1, panels)),
      mirrors(zeros(stream, F64, {count, panels * panel, order})),
      bands(zeros(stream, F64, {3, count, panels * panel})) {
  // Sound variants differ in signs, which a trial would take for a fault.
  ScopedTuningMode untuned(TuningMode::Off);
  Array products = zeros(stream, F64, {count, 2, order});
  View usedMirrors = mirrors.view().slice(1, 0, order + 1);
  View usedBands = bands.view().transpose().slice(2, 0, order + 1);
  for (auto left = static_cast<int32_t>(order); left > 0;) {
    int64_t strips = countStrips(stream.device(), count, left);
    int32_t steps = strips == 1 ? left : 1;
    kernels::reflectRows(stream, work, usedMirrors, products, usedBands, strips,
                         left - 1, steps);
    left -= steps;
  }
}

void Reflections::undo(const View &z) {
  View byPanel = mirrors.view().reshape({count * panels, panel, order});
  Array joined(stream, F64, mirrors.view().shape());
  kernels::joinReflections(
      stream, byPanel, matmul(stream, byPanel, byPanel.transpose(1, 2)),
      bands.view().select(0, 2).reshape({count * panels, panel}),
      joined.view().reshape(byPanel.shape()));

  Array along(stream, F64, {count, panel, order});
  Array change(stream, F64, {count, order, order});
  for (int64_t first = 0; first < order; first += panel) {
    int64_t reach = std::min(first + panel - 1, order);
    auto part = [&](const View &rows) {
      return rows.slice(1, first, first + panel).slice(2, 0, reach);
    };
    View reached = z.slice(1, 0, reach), by = change.view().slice(1, 0, reach);
    matmul(stream, part(joined), reached, along);
    matmul(stream, part(mirrors).transpose(1, 2), along, by);
    kernels::subtractFrom(stream, by, reached);
  }
}

} // namespace

bool solveByReflections(Stream &stream, const View &batch, const View &values,
                        const View &vectors) {
  int64_t count = batch.shape()[0], order = batch.shape()[1];
  Array diagonal(stream, F64, {count, order});
  Array peaks(stream, batch.type(), {count, order});
  Array scales(stream, F64, {count});
  kernels::measureRows(stream, batch, diagonal, peaks);
  kernels::findScales(stream, batch, peaks, scales, kFaintestDiagonal);
  if (std::ranges::count(download<double>(stream, scales), 0) > 0)
    return false;

  Ranking rows(stream, diagonal);
  Array storage(stream, F64,
                {count, order, ceilDiv(order, kRowUnit) * kRowUnit});
  View work = storage.view().slice(2, 0, order);
  kernels::gatherSymmetric(stream, batch, rows.sources, scales, work);
  Reflections reflections(stream, work);
  storage = Array();

  Eigensystem found =
      solveTridiagonal(stream, reflections.diagonal(), reflections.couplings(),
                       !vectors.empty());
  View unsorted = found.values.view().slice(1, 0, order);
  Ranking columns(stream, unsorted);
  kernels::gatherValues(stream, unsorted, columns.sources, scales, values);
  if (!vectors.empty()) {
    View z = found.vectors.view().slice(1, 0, order).slice(2, 0, order);
    reflections.undo(z);
    kernels::gatherVectors(stream, z, rows.places, columns.sources, vectors);
  }
  stream.synchronize();
  return true;
}

} // namespace dspk::linalg::detail
