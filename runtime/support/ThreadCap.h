// A limit on the threads of the CPU launches that one thread makes.

#ifndef DSPK_RUNTIME_SUPPORT_THREAD_CAP_H
#define DSPK_RUNTIME_SUPPORT_THREAD_CAP_H

#include <climits>

namespace dspk::detail {

/// It holds beside threadLimit(), and unlike that changes no tuned choice.
inline thread_local constinit unsigned threadCap = UINT_MAX;

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_THREAD_CAP_H
