// Has dspk-compile build the candidates of a search.

#ifndef DSPK_TOOLS_DSPK_TUNE_CANDIDATES_H
#define DSPK_TOOLS_DSPK_TUNE_CANDIDATES_H

#include "dspk/Pack.h"

namespace dspk::tune {

/// The pack that dspk-compile makes of `arguments`. It is the program that
/// DSPK_COMPILER names, else the one beside this program, else the one on PATH.
Pack compileCandidates(std::vector<std::string> arguments);

} // namespace dspk::tune

#endif // DSPK_TOOLS_DSPK_TUNE_CANDIDATES_H
