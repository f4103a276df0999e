// The methods of dspk cluster.

#ifndef DSPK_LIB_COMMANDS_CLUSTERMETHODS_H
#define DSPK_LIB_COMMANDS_CLUSTERMETHODS_H

#include "dspk/Progress.h"
#include "dspk/Stream.h"
#include "lib/commands/Cluster.h"

namespace dspk::cli {

std::vector<std::string> clusterMethods();

/// Rejects the options that the method does not take, or lacks.
void checkMethod(const ClusterOptions &options);

/// A label for each point, from 0; or -1 for noise.
std::vector<int32_t> runMethod(Stream &stream, const View &points,
                               const ClusterOptions &options,
                               const dspk::Progress &progress);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_CLUSTERMETHODS_H
