// What `dspk cluster --plot` draws.

#ifndef DSPK_LIB_COMMANDS_SCATTER_H
#define DSPK_LIB_COMMANDS_SCATTER_H

#include "dspk/Stream.h"
#include "lib/drawing/Drawing.h"

namespace dspk::cli {

/// The rows of `points`, in the colours of their labels. More than two columns
/// are reduced to two principal components.
drawing::Drawing drawClusters(Stream &stream, const View &points,
                              std::span<const int32_t> labels,
                              const std::string &title);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_SCATTER_H
