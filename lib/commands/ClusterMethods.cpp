// A method is a function and a row of methods(). An option that only some take
// also has a row in checkMethod().

#include "lib/commands/ClusterMethods.h"

#include "dspk/Cluster.h"
#include "lib/commands/Progress.h"
#include "lib/io/Support.h"
#include "lib/support/Transfers.h"

#include <map>

namespace dspk::cli {
namespace {

using dspk::detail::download;
using io::detail::reject;
using Labels = std::vector<int32_t>;

/// Runs of k-means, and of a mixture. More find a better optimum, and take as
/// much longer.
constexpr int64_t kRestarts = 10, kMixtureRestarts = 3;

struct Job {
  Stream &stream;
  const View &points;
  const ClusterOptions &options;
  const dspk::Progress &progress;

  uint64_t seed() const { return options.seed.value_or(0); }
  int64_t clusters() const { return options.clusters.value_or(0); }
};

Labels runHdbscan(const Job &job) {
  cluster::HdbscanOptions settings{.minSamples = job.options.minSamples,
                                   .progress = job.progress};
  settings.minClusterSize =
      job.options.minClusterSize.value_or(settings.minClusterSize);
  return cluster::hdbscan(job.stream, job.points, settings).labels;
}

Labels runDbscan(const Job &job) {
  cluster::DbscanOptions settings{.radius = job.options.eps.value_or(0),
                                  .progress = job.progress};
  settings.minSamples = job.options.minSamples.value_or(settings.minSamples);
  return download<int32_t>(
      job.stream, cluster::dbscan(job.stream, job.points, settings).labels);
}

Labels runKMeans(const Job &job) {
  cluster::KMeans fit = cluster::kmeans(
      job.stream, job.points, job.clusters(),
      {.seed = job.seed(), .restarts = kRestarts, .progress = job.progress});
  return download<int32_t>(job.stream, fit.labels);
}

Labels runMixture(const Job &job) {
  using enum cluster::CovarianceType;
  const std::map<std::string, cluster::CovarianceType> types{
      {"full", Full},
      {"tied", Tied},
      {"diag", Diagonal},
      {"spherical", Spherical}};
  auto type = types.find(job.options.covariance.value_or("full"));
  if (type == types.end())
    reject("--covariance must be full, tied, diag or spherical");
  cluster::Mixture fit =
      cluster::fitMixture(job.stream, job.points, job.clusters(),
                          {.type = type->second,
                           .seed = job.seed(),
                           .restarts = kMixtureRestarts,
                           .progress = job.progress});
  if (!fit.converged)
    warn(fmt::format("the mixture did not converge in {} iterations",
                     fit.history.size()));
  return download<int32_t>(job.stream, fit.labels);
}

Labels runGraph(const Job &job) {
  cluster::GraphOptions settings{.seed = job.seed(), .progress = job.progress};
  if (int64_t rows = job.points.shape()[0]; rows < settings.minRows)
    reject("there are {} rows, but --method graph needs {}", rows,
           settings.minRows);
  return download<int32_t>(
      job.stream,
      cluster::graphCluster(job.stream, job.points, settings).labels);
}

struct Method {
  std::string_view name;
  Labels (*run)(const Job &);
  /// The options that it must be given, and those that it may be.
  std::vector<std::string_view> needs, takes;
};

const std::vector<Method> &methods() {
  static const std::vector<Method> all{
      {"hdbscan", runHdbscan, {}, {"--min-cluster-size", "--min-samples"}},
      {"dbscan", runDbscan, {"--eps"}, {"--min-samples"}},
      {"kmeans", runKMeans, {"--clusters"}, {"--seed"}},
      {"gmm", runMixture, {"--clusters"}, {"--seed", "--covariance"}},
      {"graph", runGraph, {}, {"--seed"}},
  };
  return all;
}

const Method &findMethod(std::string_view name) {
  auto found = std::ranges::find(methods(), name, &Method::name);
  if (found == methods().end())
    reject("there is no --method {}", name);
  return *found;
}

} // namespace

std::vector<std::string> clusterMethods() {
  std::vector<std::string> names;
  for (const Method &method : methods())
    names.emplace_back(method.name);
  return names;
}

void checkMethod(const ClusterOptions &options) {
  const Method &method = findMethod(options.method);
  auto check = [&](std::string_view name, const auto &value) {
    bool isNeeded = std::ranges::count(method.needs, name) > 0;
    if (isNeeded && !value)
      reject("--method {} needs {}", method.name, name);
    if (value && !isNeeded && std::ranges::count(method.takes, name) == 0)
      reject("{} does not apply to --method {}", name, method.name);
  };
  check("--min-cluster-size", options.minClusterSize);
  check("--min-samples", options.minSamples);
  check("--eps", options.eps);
  check("--covariance", options.covariance);
  check("--seed", options.seed);
  check("--clusters", options.clusters);
}

Labels runMethod(Stream &stream, const View &points,
                 const ClusterOptions &options,
                 const dspk::Progress &progress) {
  return findMethod(options.method).run({stream, points, options, progress});
}

} // namespace dspk::cli
