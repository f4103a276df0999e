// The kernels behind the library's calls.

#ifndef DSPK_LIBRARY_H
#define DSPK_LIBRARY_H

#include "dspk/Kernel.h"

#include <vector>

namespace dspk {

/// Every kernel that is embedded in the library, for listing and testing.
/// Unlike the library's calls, their names and signatures may change.
std::vector<Kernel> libraryKernels();

} // namespace dspk

#endif // DSPK_LIBRARY_H
