// A vendor's library, opened at run time.

#ifndef DSPK_RUNTIME_DRIVERS_GPU_SHAREDLIBRARY_H
#define DSPK_RUNTIME_DRIVERS_GPU_SHAREDLIBRARY_H

#include <initializer_list>
#include <string>
#include <string_view>

namespace dspk::driver {

/// Never closed, because GPU libraries leave threads and exit handlers behind.
/// Failures throw ErrorCode::Unavailable.
class SharedLibrary {
public:
  /// Opens the file that the environment's `variable` names, or else the first
  /// of `names` that loads. `advice` says how to get the library.
  SharedLibrary(const char *variable, std::initializer_list<const char *> names,
                std::string_view advice);

  template <typename Function>
  void bind(Function *&function, const char *symbol) const {
    function = reinterpret_cast<Function *>(find(symbol));
  }

  /// With links followed, since the real name often holds the full version.
  std::string path() const;

private:
  void *find(const char *symbol) const;

  void *handle = nullptr;
};

} // namespace dspk::driver

#endif // DSPK_RUNTIME_DRIVERS_GPU_SHAREDLIBRARY_H
