#include "lib/cluster/Reunion.h"

#include "lib/cluster/Bimodality.h"
#include "lib/support/Arrange.h"

#include <numeric>

namespace dspk::cluster::detail {

/// Two pieces are tested if this share of one's outward links go to the
/// other. Less tests more pairs, which takes longer and joins more by chance.
static constexpr double kNeighborShare = 0.25;

static Array collect(Stream &stream, std::span<const View> pieces,
                     std::span<const size_t> owners, size_t cluster) {
  int64_t rows = 0;
  for (size_t i = 0; i < pieces.size(); ++i)
    rows += owners[i] == cluster ? pieces[i].shape()[0] : 0;
  Array points(stream, pieces[0].type(), {rows, pieces[0].shape()[1]});
  for (size_t i = 0; i < pieces.size(); ++i)
    if (owners[i] == cluster) {
      int64_t first = rows - pieces[i].shape()[0];
      dspk::detail::arrange(stream, pieces[i],
                            points.view().slice(0, first, rows));
      rows = first;
    }
  return points;
}

std::vector<size_t> reunite(Stream &stream, std::span<const View> pieces,
                            Eigen::MatrixXd links) {
  std::vector<size_t> owners(pieces.size());
  std::iota(owners.begin(), owners.end(), 0);
  links += links.transpose().eval();
  links.diagonal().setZero();
  Eigen::VectorXd outward = links.rowwise().sum();
  for (Eigen::Index a = 0, b = 0; links.maxCoeff(&a, &b) > 0;
       links(a, b) = links(b, a) = 0) {
    size_t kept = std::min(owners[a], owners[b]),
           gone = std::max(owners[a], owners[b]);
    if (kept == gone ||
        links(a, b) < kNeighborShare * std::min(outward[a], outward[b]) ||
        hasValley(stream, {pieces[a], pieces[b]}))
      continue;
    // A piece that lies in a valley has none towards either side.
    if (std::ranges::count(owners, kept) + std::ranges::count(owners, gone) >
            2 &&
        hasValley(stream, {collect(stream, pieces, owners, kept),
                           collect(stream, pieces, owners, gone)}))
      continue;
    std::ranges::replace(owners, gone, kept);
  }
  return owners;
}

} // namespace dspk::cluster::detail
