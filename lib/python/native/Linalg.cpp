// Matrix products, covariance, and what builds on them.

#include "lib/python/native/Binding.h"

#include "dspk/Covariance.h"
#include "dspk/Eigh.h"
#include "dspk/Matmul.h"
#include "dspk/Pca.h"
#include "dspk/Whitening.h"

namespace dspk::python {

using linalg::CovarianceAccumulator;
using linalg::Moment;

static Moment toMoment(bool centred) {
  return centred ? Moment::Central : Moment::Raw;
}

static void bindCovariance(nb::module_ &module) {
  nb::class_<CovarianceAccumulator>(module, "CovarianceAccumulator")
      .def("__init__",
           [](CovarianceAccumulator *self, Stream &stream, ElementType type,
              int64_t channels, bool centred) {
             new (self) CovarianceAccumulator(stream, type, channels,
                                              toMoment(centred));
           })
      .def("add", &CovarianceAccumulator::add, WithoutGil())
      .def("count", &CovarianceAccumulator::count);
  define(module, "accumulated_mean",
         [](Stream &, CovarianceAccumulator &sums) { return sums.mean(); });
  define(module, "accumulated_covariance",
         [](Stream &, CovarianceAccumulator &sums, int64_t ddof) {
           return sums.covariance(ddof);
         });
  define(module, "covariance", [](Stream &stream, const View &x, int64_t ddof) {
    return linalg::covariance(stream, x, {.ddof = ddof});
  });
  define(module, "correlation", [](Stream &stream, const View &x) {
    return linalg::correlation(stream, x);
  });
  define(module, "second_moment", [](Stream &stream, const View &x) {
    return linalg::secondMoment(stream, x);
  });
}

static void bindEigenproblems(nb::module_ &module) {
  define(module, "eigh",
         [](Stream &stream, const View &a, std::optional<int> maxSweeps) {
           auto [values, vectors] = linalg::eigh(stream, a, {maxSweeps});
           return std::pair(std::move(values), std::move(vectors));
         });
  define(module, "eigvalsh",
         [](Stream &stream, const View &a, std::optional<int> maxSweeps) {
           return linalg::eigvalsh(stream, a, {maxSweeps});
         });
  nb::enum_<linalg::PcaMethod>(module, "PcaMethod")
      .value("auto", linalg::PcaMethod::Auto)
      .value("covariance_eigh", linalg::PcaMethod::Covariance)
      .value("full", linalg::PcaMethod::Svd)
      .value("randomized", linalg::PcaMethod::Randomized);
  define(module, "fit_pca",
         [](Stream &stream, const View &x, int64_t count, bool centred,
            linalg::PcaMethod method, int64_t oversamples, int64_t iterations,
            uint64_t seed) {
           linalg::Pca pca = linalg::fitPca(
               stream, x, count,
               {toMoment(centred), method, oversamples, iterations, seed});
           return std::tuple(std::move(pca.mean), std::move(pca.components),
                             std::move(pca.variances), pca.totalVariance);
         });
  define(module, "project", &linalg::project);
}

static void bindWhitening(nb::module_ &module) {
  module.def(
      "nearest_channels",
      [](const View &positions, int64_t count) {
        linalg::Neighborhoods table = linalg::nearestChannels(positions, count);
        return std::pair(table.count, std::move(table.channels));
      },
      WithoutGil());
  define(module, "whitening",
         [](Stream &stream, const View &covariance, double epsilon) {
           return linalg::whitening(stream, covariance, {epsilon});
         });
  define(module, "local_whitening",
         [](Stream &stream, const View &covariance, int64_t count,
            std::vector<int64_t> channels, double epsilon) {
           return linalg::localWhitening(
               stream, covariance, {count, std::move(channels)}, {epsilon});
         });
}

static const Subject kSubject([](nb::module_ &module) {
  define(module, "matmul",
         [](Stream &stream, const View &a, const View &b, const View &c) {
           linalg::matmul(stream, a, b, c);
         });
  define(module, "product", [](Stream &stream, const View &a, const View &b) {
    return linalg::matmul(stream, a, b);
  });
  bindCovariance(module);
  bindEigenproblems(module);
  bindWhitening(module);
});

} // namespace dspk::python
