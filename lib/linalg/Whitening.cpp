// Whitening matrices, from all channels or from each one's neighbours.

#include "dspk/Whitening.h"

#include "dspk/Eigh.h"
#include "dspk/Matmul.h"
#include "lib/linalg/Support.h"
#include "lib/signal/Precision.h"
#include "whitening.dspk.h"

#include <cmath>
#include <utility>

namespace dspk::linalg {
namespace {

using namespace detail;

/// An F32 solution is off by some ulps times the greatest faintness. A higher
/// limit solves fewer problems twice, and comes closer to 1e-4.
constexpr double kFaintestInSingle = 50;
/// An F32 covariance gives the variance of a fainter direction to worse than a
/// few parts in a thousand. A lower limit refuses more covariances.
constexpr double kFaintestResolved = 1e4;

/// Returns the number of channels.
int64_t checkProblem(const View &covariance, const WhiteningOptions &options) {
  checkReal("whitening", "covariance", covariance.type());
  if (covariance.rank() != 2 || covariance.shape()[0] != covariance.shape()[1])
    reject("whitening: 'covariance' has shape {}, but must be square",
           toString(covariance.shape()));
  if (!std::isfinite(options.epsilon) || options.epsilon < 0)
    reject("whitening: 'epsilon' is {}, but must be finite and not negative",
           options.epsilon);
  return covariance.shape()[0];
}

void checkNeighborhoods(const Neighborhoods &neighborhoods, int64_t channels) {
  if (neighborhoods.count < 1 || neighborhoods.count > channels ||
      std::ssize(neighborhoods.channels) != channels * neighborhoods.count)
    reject("whitening: the table has {0} neighbours in rows of {1}, but must "
           "have a row of 1 to {2} for each of {2} channels",
           neighborhoods.channels.size(), neighborhoods.count, channels);
  std::vector<int64_t> lastSeenIn(static_cast<size_t>(channels), -1);
  auto next = neighborhoods.channels.begin();
  for (int64_t row = 0; row < channels; ++row) {
    if (*next != row)
      reject("whitening: the first neighbour of channel {} is {}, but must be "
             "itself",
             row, *next);
    for (int64_t k = 0; k < neighborhoods.count; ++k, ++next) {
      if (*next < 0 || *next >= channels)
        reject("whitening: channel {} has neighbour {}, but there are {} "
               "channels",
               row, *next, channels);
      if (std::exchange(lastSeenIn[static_cast<size_t>(*next)], row) == row)
        reject("whitening: channel {} has neighbour {} twice", row, *next);
    }
  }
}

/// Fills `rows` [B, R, N] with the first R rows of each whitening matrix, and
/// returns each direction's faintness, as whitening.mlir defines it.
Array solve(Stream &stream, const View &covariances, const Eigensystem &system,
            double epsilon, double faintest, const View &rows) {
  const View &vectors = system.vectors;
  Array scaled(stream, rows.type(), rows.shape());
  Array faintness(stream, rows.type(), system.values.view().shape());
  kernels::scaleEigenvectors(stream, covariances, system.values, vectors,
                             scaled, faintness, epsilon, faintest);
  matmul(stream, scaled, vectors.transpose(1, 2), rows);
  return faintness;
}

/// A reference leaves a faint direction, of which no channel has over half. A
/// channel that lies mostly in such directions was drowned by something large.
void checkResolved(std::span<const float> faintness,
                   std::span<const float> vectors, size_t size) {
  constexpr double kMostOfReference = 0.6;
  for (size_t row = 0; row < faintness.size(); ++row) {
    double share = 0;
    for (size_t k = 0; k < size; ++k)
      if (faintness[row / size * size + k] > kFaintestResolved)
        share += std::pow(vectors[row * size + k], 2);
    if (share > kMostOfReference)
      reject(
          "whitening: what tells some channels apart is lost in the rounding "
          "of this f32 covariance; compute it from f64 samples");
  }
}

/// As solve(), in F64 if F32 turns out not to be enough.
void whitenBatch(Stream &stream, const View &covariances, double epsilon,
                 const View &rows) {
  bool isSingle = rows.type() == ElementType::F32;
  double faintest = 1 / (kRoundingUlps * epsilonOf(rows.type()));
  Eigensystem system = eigh(stream, covariances);
  Array onDevice = solve(stream, covariances, system, epsilon, faintest, rows);
  if (!isSingle)
    return;
  std::vector faintness = download<float>(stream, onDevice);
  if (std::ranges::none_of(faintness,
                           [](float each) { return each > kFaintestInSingle; }))
    return;
  int64_t size = rows.shape()[2];
  checkResolved(faintness, download<float>(stream, system.vectors), size);
  auto flatten = [&](const View &batch) {
    return batch.shape()[0] == 1
               ? batch.select(0, 0)
               : batch.reshape({batch.elementCount() / size, size});
  };
  signal::detail::computeInDouble(stream, flatten(covariances), flatten(rows),
                                  [&](const View &from, const View &to) {
                                    View wide = splitAxis(from, 0, size);
                                    solve(stream, wide, eigh(stream, wide),
                                          epsilon, faintest,
                                          splitAxis(to, 0, rows.shape()[1]));
                                  });
}

double squaredDistance(const View &positions, int64_t from, int64_t to) {
  const double *origin = positions.data<const double>();
  const Dims &strides = positions.strides();
  double sum = 0;
  for (int64_t axis = 0; axis < positions.shape()[1]; ++axis) {
    double difference = origin[from * strides[0] + axis * strides[1]] -
                        origin[to * strides[0] + axis * strides[1]];
    sum += difference * difference;
  }
  if (!std::isfinite(sum))
    reject("nearestChannels: the distance from channel {} to {} is not finite",
           from, to);
  return sum;
}

} // namespace

Array whitening(Stream &stream, const View &covariance,
                const WhiteningOptions &options) {
  checkProblem(covariance, options);
  Array matrix(stream, covariance.type(), covariance.shape());
  whitenBatch(stream, asBatch(covariance), options.epsilon, asBatch(matrix));
  return matrix;
}

Neighborhoods nearestChannels(const View &positions, int64_t count) {
  if (positions.rank() != 2 || positions.type() != ElementType::F64 ||
      !positions.device().isCpu())
    reject("nearestChannels: 'positions' is {} {}, but must be a matrix of f64 "
           "on the CPU, with a row for each channel",
           toString(positions.type()), toString(positions.shape()));
  if (count < 1)
    reject("nearestChannels: 'count' is {}, but must be at least 1", count);

  int64_t channels = positions.shape()[0];
  Neighborhoods table{std::min(count, channels), {}};
  std::vector<std::pair<double, int64_t>> ranked;
  for (int64_t from = 0; from < channels; ++from) {
    ranked.clear();
    // A channel precedes even those that share its position.
    for (int64_t to = 0; to < channels; ++to)
      ranked.emplace_back(
          to == from ? -1 : squaredDistance(positions, from, to), to);
    auto end = ranked.begin() + table.count;
    std::ranges::partial_sort(ranked, end);
    for (auto near = ranked.begin(); near != end; ++near)
      table.channels.push_back(near->second);
  }
  return table;
}

Array localWhitening(Stream &stream, const View &covariance,
                     const Neighborhoods &neighborhoods,
                     const WhiteningOptions &options) {
  int64_t channels = checkProblem(covariance, options);
  Array matrix = zeros(stream, covariance.type(), covariance.shape());
  if (channels == 0 && neighborhoods.channels.empty())
    return matrix;
  checkNeighborhoods(neighborhoods, channels);

  int64_t count = neighborhoods.count;
  Array table = Array::copyOf(
      stream, View::of(neighborhoods.channels).reshape({channels, count}));
  Array blocks(stream, covariance.type(), {channels, count, count});
  Array weights(stream, covariance.type(), {channels, count});
  kernels::gatherNeighbourhoods(stream, covariance, table, blocks);
  whitenBatch(stream, blocks, options.epsilon, weights.view().insertAxis(1));
  kernels::scatterWeights(stream, weights, table, matrix);
  return matrix;
}

} // namespace dspk::linalg
