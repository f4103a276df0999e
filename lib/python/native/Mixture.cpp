// Mixtures of Gaussians.

#include "lib/python/native/Binding.h"

#include "dspk/Mixture.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/string_view.h>

namespace dspk::python {

using cluster::CovarianceType;
using cluster::MixtureOptions;
using cluster::MixtureStart;
using MaybeView = std::optional<View>;

static auto fitMixture(Stream &stream, const View &points, int64_t components,
                       const MixtureOptions &settings, const MaybeView &weights,
                       const MaybeView &means, const MaybeView &precisions,
                       const MaybeView &factors,
                       const std::optional<Progress> &progress) {
  MixtureOptions options = settings;
  options.weights = weights;
  options.means = means;
  options.precisions = precisions;
  options.factors = factors;
  options.progress = progress.value_or(nullptr);
  cluster::Mixture fit =
      cluster::fitMixture(stream, points, components, options);
  return std::tuple(std::move(fit.weights), std::move(fit.means),
                    std::move(fit.covariances), std::move(fit.precisions),
                    std::move(fit.factors), std::move(fit.labels),
                    std::move(fit.history), fit.converged);
}

static auto scoreMixture(Stream &stream, const View &points,
                         CovarianceType type, const View &weights,
                         const View &means, const View &factors,
                         bool withProbabilities) {
  cluster::MixtureScores scores = cluster::scoreMixture(
      stream, points, {type, weights, means, factors}, withProbabilities);
  return std::tuple(std::move(scores.labels), std::move(scores.logLikelihoods),
                    scores.mean, std::move(scores.probabilities));
}

static const Subject kSubject([](nb::module_ &module) {
  // The names are scikit-learn's.
  nb::enum_<CovarianceType>(module, "CovarianceType")
      .value("full", CovarianceType::Full)
      .value("tied", CovarianceType::Tied)
      .value("diag", CovarianceType::Diagonal)
      .value("spherical", CovarianceType::Spherical);
  nb::enum_<MixtureStart>(module, "MixtureStart")
      .value("kmeans", MixtureStart::KMeans)
      .value("k-means++", MixtureStart::PlusPlus)
      .value("random_from_data", MixtureStart::RandomPoints)
      .value("random", MixtureStart::RandomShares);
  nb::class_<MixtureOptions>(module, "MixtureOptions")
      .def(nb::init())
      .def_rw("type", &MixtureOptions::type)
      .def_rw("seed", &MixtureOptions::seed)
      .def_rw("restarts", &MixtureOptions::restarts)
      .def_rw("max_iterations", &MixtureOptions::maxIterations)
      .def_rw("tolerance", &MixtureOptions::tolerance)
      .def_rw("regularization", &MixtureOptions::regularization)
      .def_rw("start", &MixtureOptions::start)
      .def_rw("reached", &MixtureOptions::reached);
  define(module, "fit_mixture", &fitMixture);
  define(module, "score_mixture", &scoreMixture);
});

} // namespace dspk::python
