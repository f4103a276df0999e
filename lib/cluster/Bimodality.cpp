// A weighted ridge regression sends one group to 1 and the other to -1, and the
// valley is looked for around 0 in a smoothed histogram of its values.

#include "lib/cluster/Bimodality.h"

#include "dspk/Covariance.h"
#include "graph.dspk.h"

#include <Eigen/Cholesky>
#include <cmath>

namespace dspk::cluster::detail {

namespace {

/// These are Kilosort's, since its threshold of bimodality assumes them.
constexpr double kRidge = 0.01;
constexpr int kBins = 399, kFirstValleyBin = 175, kLastValleyBin = 224;
/// The Gaussian that smooths the histogram, in bins.
constexpr double kSmoothing = 4;
constexpr int kSmoothingRadius = 16;

struct Moments {
  Moments(Stream &stream, const View &points)
      : count(static_cast<double>(points.shape()[0])) {
    linalg::CovarianceAccumulator sums(stream, points.type(),
                                       points.shape()[1]);
    sums.add(points);
    mean = sums.mean();
    covariance = sums.covariance(0);
  }

  double count;
  Array mean, covariance;
};

/// The regression's weights, and then its value at the left group's mean.
///
/// Each group weighs the other's share, so both have the same total weight. The
/// moments are taken about that mean, which a large offset then cannot swamp;
/// the ridge is moved there with them.
std::vector<double> regress(Stream &stream, const Moments &left,
                            const Moments &right, bool hasUnits) {
  Eigen::Index size = left.mean.view().shape()[0];
  auto read = [&](const View &array) -> Eigen::MatrixXd {
    return Eigen::MatrixXd::Map(downloadReals(stream, array).data(), size,
                                array.elementCount() / size);
  };
  Eigen::VectorXd origin = read(left.mean);
  Eigen::VectorXd near = Eigen::VectorXd::Unit(size + 1, size), far = near,
                  constant = near;
  far.head(size) = read(right.mean) - origin;
  if (hasUnits)
    constant.head(size) = -origin;
  Eigen::MatrixXd spread = read(left.covariance) + read(right.covariance);
  double unit = hasUnits ? 1
                         : (spread.trace() + far.head(size).squaredNorm()) /
                               static_cast<double>(size);

  double weight = left.count * right.count / (left.count + right.count);
  Eigen::MatrixXd normal =
      weight * (near * near.transpose() + far * far.transpose()) +
      kRidge * constant * constant.transpose();
  normal.topLeftCorner(size, size) +=
      weight * spread + kRidge * unit * Eigen::MatrixXd::Identity(size, size);
  Eigen::VectorXd axis = normal.ldlt().solve(weight * (near - far));
  return {axis.begin(), axis.end()};
}

double judge(std::span<const int32_t> bins) {
  std::array<double, kBins> smooth{};
  for (int bin = 0; bin < kBins; ++bin)
    for (int step = -kSmoothingRadius; step <= kSmoothingRadius; ++step) {
      int at = bin + step;
      at = at < 0 ? -at - 1 : at >= kBins ? 2 * kBins - 1 - at : at;
      smooth[bin] +=
          bins[at] * std::exp(-step * step / (2 * kSmoothing * kSmoothing));
    }
  auto *valley =
      std::min_element(&smooth[kFirstValleyBin], &smooth[kLastValleyBin + 1]);
  return 1 - *valley / std::min(*std::max_element(smooth.begin(), valley),
                                *std::max_element(valley, smooth.end()));
}

} // namespace

std::vector<double> measureBimodality(Stream &stream,
                                      std::span<const Halves> pairs,
                                      bool hasUnits) {
  std::vector<std::pair<Moments, Moments>> moments;
  for (const auto &[left, right] : pairs)
    moments.emplace_back(Moments(stream, left), Moments(stream, right));

  Array bins = zeros(stream, ElementType::I32, {std::ssize(pairs), kBins});
  for (int64_t i = 0; i < std::ssize(pairs); ++i) {
    std::vector weights =
        regress(stream, moments[i].first, moments[i].second, hasUnits);
    Array axis = dspk::detail::uploadReals(
        stream, weights, pairs[i].left.type(), {std::ssize(weights)});
    for (const View &half : {pairs[i].left, pairs[i].right})
      kernels::binProjections(stream, half, moments[i].first.mean, axis,
                              bins.view().select(0, i));
  }

  std::vector counts = download<int32_t>(stream, bins);
  std::vector<double> scores;
  for (size_t i = 0; i < pairs.size(); ++i)
    scores.push_back(judge(std::span(counts).subspan(i * kBins, kBins)));
  return scores;
}

} // namespace dspk::cluster::detail
