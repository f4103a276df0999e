// dspk cluster

#ifndef DSPK_LIB_COMMANDS_CLUSTER_H
#define DSPK_LIB_COMMANDS_CLUSTER_H

#include "lib/commands/Recordings.h"

namespace dspk::cli {

struct ClusterOptions {
  InputOptions input;
  /// Numbers, ranges and names, such as "0-3,width".
  std::string columns;
  /// One of clusterMethods().
  std::string method;
  /// Each of these applies to only some methods.
  std::optional<int64_t> minClusterSize, minSamples, clusters;
  std::optional<double> eps;
  std::optional<uint64_t> seed;
  /// "full", "tied", "diag" or "spherical".
  std::optional<std::string> covariance;
  std::optional<ElementType> precision;
  std::string device = "auto";

  /// Empty for standard output.
  std::string output;
  std::string plot;
  bool silhouette = false;
  bool quiet = false;
};
void clusterFile(const ClusterOptions &options);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_CLUSTER_H
