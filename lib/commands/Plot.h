// What `dspk process --plot` draws.

#ifndef DSPK_LIB_COMMANDS_PLOT_H
#define DSPK_LIB_COMMANDS_PLOT_H

#include "dspk/Io.h"

namespace dspk::cli {

/// An image of some channels' traces, and of their mean spectrum, around the
/// fraction `place` of each recording. `extension` is ".svg" or ".png".
std::string plot(const io::Reader &before, const io::Reader &after,
                 double place, std::string_view extension);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_PLOT_H
