// A mixture of Gaussians: its checks, starts, iterations and restarts.

#include "dspk/Mixture.h"

#include "dspk/Movement.h"
#include "lib/cluster/Search.h"
#include "lib/cluster/Seeding.h"
#include "lib/cluster/Shares.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <numeric>
#include <set>

namespace dspk::cluster {

namespace {

using namespace detail;
using dspk::detail::reject;

constexpr std::string_view kFit = "fitMixture";
/// How far from 1 the sum of given weights may be.
constexpr double kWeightsError = 1e-6;
/// As in scikit-learn, each component has so many epsilons of a point more.
constexpr double kEpsilons = 10;

std::vector<double> read(Stream &stream, std::string_view call,
                         std::string_view name, const View &array,
                         const Dims &shape) {
  dspk::detail::checkArray(call, name, array,
                           dspk::detail::realType(array.type()), shape);
  std::vector values = downloadReals(stream, array);
  if (!std::ranges::all_of(values, [](double v) { return std::isfinite(v); }))
    reject("{}: '{}' holds NaN or infinity", call, name);
  return values;
}

/// The parts of a mixture that `options` gives. The others are empty.
Gaussians readGiven(Stream &stream, std::string_view call, int64_t count,
                    int64_t dimensions, const MixtureOptions &options) {
  Gaussians given{options.type, count, dimensions};
  if (options.weights) {
    given.weights = read(stream, call, "weights", *options.weights, {count});
    double sum = std::reduce(given.weights.begin(), given.weights.end());
    if (std::ranges::min(given.weights) < 0 ||
        std::abs(sum - 1) > kWeightsError)
      reject("{}: 'weights' must sum to 1, and none may be negative", call);
  }
  if (options.means)
    given.means =
        read(stream, call, "means", *options.means, {count, dimensions});
  if (options.precisions && options.factors)
    reject("{}: give 'precisions' or 'factors', but not both", call);
  if (options.precisions)
    given.setPrecisions(
        read(stream, call, "precisions", *options.precisions, given.shape()));
  if (options.factors)
    given.setFactors(
        read(stream, call, "factors", *options.factors, given.shape()));
  return given;
}

/// Floyd's method, which takes no longer for more rows.
std::vector<int64_t> drawRows(int64_t rows, int64_t count, uint64_t seed) {
  std::set<int64_t> drawn;
  for (int64_t last = rows - count; last < rows; ++last)
    if (!drawn.insert(static_cast<int64_t>(deriveKey(seed, last) % (last + 1)))
             .second)
      drawn.insert(last);
  return {drawn.begin(), drawn.end()};
}

class Fit {
public:
  struct Run {
    Gaussians mixture;
    std::vector<double> history;
    bool converged = false;
  };

  Fit(Stream &stream, const View &points, int64_t count,
      const MixtureOptions &options)
      : stream(stream), options(options),
        given(readGiven(stream, kFit, count, points.shape()[1], options)),
        points(stream, points), shares(stream, this->points, count) {}

  bool isGivenWhole() const {
    return !given.weights.empty() && !given.means.empty() &&
           !given.factors.empty();
  }
  Run run(int64_t index, int64_t runs);
  Mixture finish(Run run);

private:
  Moments startMoments(uint64_t seed);
  Gaussians start(uint64_t seed);
  void estimate(Gaussians &mixture, const Moments &moments) const {
    double epsilon = points.type() == ElementType::F32
                         ? std::numeric_limits<float>::epsilon()
                         : std::numeric_limits<double>::epsilon();
    mixture.estimate(moments, kEpsilons * epsilon, options.regularization);
  }

  Stream &stream;
  const MixtureOptions &options;
  Gaussians given;
  Sample points;
  Shares shares;
};

Moments Fit::startMoments(uint64_t seed) {
  int64_t count = given.count, size = given.dimensions;
  // If the points repeat there may be too few. The others then have no weight.
  auto asOrigins = [&](const View &found) {
    std::vector origins = downloadReals(stream, found);
    for (size_t i = 0; std::ssize(origins) < count * size; ++i)
      origins.push_back(origins[i]);
    return origins;
  };
  if (options.start == MixtureStart::KMeans) {
    KMeans clusters = kmeans(stream, points.source, count,
                             {.seed = seed, .progress = options.progress});
    shares.setLabels(clusters.labels);
    return shares.sumMoments(asOrigins(clusters.centers), given.hasMatrices());
  }
  if (options.start == MixtureStart::RandomShares) {
    shares.setRandom(deriveKey(seed, 0));
    return shares.sumMoments(asOrigins(points.source.select(0, 0)),
                             given.hasMatrices());
  }
  Array rows =
      options.start == MixtureStart::PlusPlus
          ? kmeansPlusPlus(stream, points.source, count,
                           {.seed = seed, .progress = options.progress})
          : upload(stream, drawRows(points.count(), count, seed));
  std::vector<double> none(count * size);
  Moments moments{asOrigins(primitives::gather(stream, points.source, rows)),
                  none, none, none};
  std::fill_n(moments.zeroth.begin(), rows.view().shape()[0] * size, 1);
  moments.products.resize(given.hasMatrices() ? count * size * size : 0);
  return moments;
}

Gaussians Fit::start(uint64_t seed) {
  Gaussians mixture = given;
  if (isGivenWhole())
    return mixture;
  estimate(mixture, startMoments(seed));
  if (!given.weights.empty())
    mixture.weights = given.weights;
  if (!given.means.empty())
    mixture.means = given.means;
  if (given.factors.empty())
    mixture.factorCovariances();
  return mixture;
}

Fit::Run Fit::run(int64_t index, int64_t runs) {
  Run run{start(index == 0 ? options.seed : deriveKey(options.seed, -index))};
  Gaussians &mixture = run.mixture;
  double before = options.reached;
  while (!run.converged && std::ssize(run.history) < options.maxIterations) {
    double likelihood = shares.expect(kFit, mixture);
    estimate(mixture, shares.sumMoments(mixture.means, mixture.hasMatrices()));
    mixture.factorCovariances();
    run.converged = std::abs(likelihood - before) < options.tolerance;
    run.history.push_back(before = likelihood);
    if (options.progress)
      options.progress("mixture",
                       index * options.maxIterations + std::ssize(run.history),
                       runs * options.maxIterations);
  }
  if (run.history.empty() && !given.factors.empty())
    mixture.invertFactors();
  return run;
}

Mixture Fit::finish(Run run) {
  const Gaussians &mixture = run.mixture;
  auto place = [&](const std::vector<double> &values, const Dims &shape) {
    return dspk::detail::uploadReals(stream, values, points.type(), shape);
  };
  Mixture result{mixture.type,
                 place(mixture.weights, {mixture.count}),
                 place(mixture.means, {mixture.count, mixture.dimensions}),
                 place(mixture.covariances, mixture.shape()),
                 place(mixture.precisions(), mixture.shape()),
                 place(mixture.factors, mixture.shape()),
                 {},
                 std::move(run.history),
                 run.converged};
  shares.expect(kFit, mixture);
  result.labels = shares.takeLabels();
  return result;
}

} // namespace

Mixture fitMixture(Stream &stream, const View &points, int64_t components,
                   const MixtureOptions &options) {
  checkPoints(kFit, "points", points);
  if (components < 1 || components > points.shape()[0])
    reject("{}: cannot make {} components of {} points", kFit, components,
           points.shape()[0]);
  if (options.restarts < 1 || options.maxIterations < 0 ||
      !(options.tolerance >= 0) || !(options.regularization >= 0))
    reject("{}: needs a restart; and the iterations, the tolerance and the "
           "regularization may not be negative",
           kFit);
  Reproducible reproducible;
  checkSpread(stream, kFit, points);
  Fit fit(stream, points, components, options);
  int64_t runs = fit.isGivenWhole() ? 1 : options.restarts;
  Fit::Run best = fit.run(0, runs);
  for (int64_t index = 1; index < runs && !best.history.empty(); ++index)
    if (Fit::Run run = fit.run(index, runs);
        run.history.back() > best.history.back())
      best = std::move(run);
  return fit.finish(std::move(best));
}

MixtureScores scoreMixture(Stream &stream, const View &points,
                           const MixtureView &mixture, bool withProbabilities) {
  constexpr std::string_view kCall = "scoreMixture";
  checkPoints(kCall, "points", points);
  int64_t count = mixture.weights.elementCount();
  if (points.empty() || count == 0)
    reject("{}: needs a point and a component", kCall);
  Reproducible reproducible;
  Gaussians given = readGiven(stream, kCall, count, points.shape()[1],
                              {.type = mixture.type,
                               .weights = mixture.weights,
                               .means = mixture.means,
                               .factors = mixture.factors});
  Sample sample(stream, points);
  Shares shares(stream, sample, count);
  double mean = shares.expect(kCall, given);
  MixtureScores scores{shares.takeLabels(), shares.takeLikelihoods(), mean};
  if (withProbabilities) {
    scores.probabilities = shares.probabilities();
    stream.synchronize();
  }
  return scores;
}

} // namespace dspk::cluster
