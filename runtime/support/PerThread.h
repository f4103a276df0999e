// State that each thread keeps for itself.

#ifndef DSPK_RUNTIME_SUPPORT_PER_THREAD_H
#define DSPK_RUNTIME_SUPPORT_PER_THREAD_H

#include <utility>

namespace dspk::detail {

/// The calling thread's T. Unlike a plain thread_local, it can be used from the
/// destructors of statics and of older thread_locals, which run after its own.
/// They get a fresh one, which is never freed.
template <typename T>
T &perThread() {
  static constinit thread_local T *instance = nullptr;
  static constinit thread_local bool hasReaper = false;
  struct Reaper {
    ~Reaper() { delete std::exchange(instance, nullptr); }
  };
  if (!instance) [[unlikely]] {
    if (!std::exchange(hasReaper, true)) {
      static thread_local Reaper reaper;
    }
    instance = new T;
  }
  return *instance;
}

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_PER_THREAD_H
