// The runtime's way behind its public handles.

#ifndef DSPK_RUNTIME_SUPPORT_INTERNALS_H
#define DSPK_RUNTIME_SUPPORT_INTERNALS_H

#include <utility>

namespace dspk::detail {

/// Every handle befriends this, and so need not name the code that uses it.
struct Internals {
  template <typename Handle, typename... Args>
  static Handle make(Args &&...args) {
    return Handle(std::forward<Args>(args)...);
  }
  static auto &state(auto &handle) { return handle.state; }
  static auto &block(auto &handle) { return handle.block; }
  static auto &generation(auto &view) { return view.generation; }
  static auto boundInstance(auto &kernel) { return kernel.boundInstance; }
  static auto boundVariant(auto &kernel) { return kernel.boundVariant; }
};

/// What a Device, Stream, Event, RecordedWork or Kernel stands for.
auto &stateOf(const auto &handle) { return *Internals::state(handle); }

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_INTERNALS_H
