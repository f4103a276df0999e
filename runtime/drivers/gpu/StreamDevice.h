// The device of both the CUDA and the HIP driver. Each supplies a Context,
// which holds the little that differs between them.

#ifndef DSPK_RUNTIME_DRIVERS_GPU_STREAMDEVICE_H
#define DSPK_RUNTIME_DRIVERS_GPU_STREAMDEVICE_H

#include "runtime/drivers/gpu/Limits.h"
#include "runtime/drivers/gpu/StreamApi.h"

namespace dspk::driver::gpu {

/// A vendor's library, with its symbols bound.
class Library : public StreamApi {
public:
  virtual ~Library() = default;

  /// Throws "cannot `action`: ..." unless `status` is success.
  void check(Status status, std::string_view action) const {
    if (status != Status::Success) [[unlikely]]
      raise(status, action);
  }
  [[noreturn]] void raise(Status status, std::string_view action) const;

  /// Initializes the library and counts its devices. If there are none, throws
  /// ErrorCode::Unavailable, with `advice` on what to check.
  int start(std::string_view advice) const;

protected:
  /// The vendor's words for a failure that has just happened.
  virtual std::string explain(Status status) const = 0;
};

/// One card, as the calls of the stream API reach it.
class Context {
public:
  explicit Context(std::shared_ptr<const Library> api) : api(std::move(api)) {}
  virtual ~Context() = default;

  /// Directs this thread's calls to the card, until leave(previous) gives the
  /// application back whatever it had chosen.
  virtual Status enter(int &previous) const noexcept = 0;
  virtual void leave(int previous) const noexcept = 0;

  virtual int rankTarget(std::string_view target) const = 0;
  /// The most blocks of `threads` threads that one dispatch can have.
  virtual uint32_t maxBlocks(uint32_t threads) const = 0;
  /// Loads a module. `log` gets what the vendor's compiler says of a failure.
  virtual Status loadModule(Handle &module, const void *image,
                            std::string &log) const = 0;
  /// Lets launches of `function` take all of `info.fastMemoryBytes`.
  virtual void allowAllFastMemory(Handle function) const {}
  /// Throws if the application's stream is known to be another card's.
  virtual void checkForeignStream(Handle stream) const {}
  virtual Handle nativeHandle() const = 0;

  const std::shared_ptr<const Library> api;
  DeviceInfo info;
  Limits limits;
};

std::unique_ptr<Device> createStreamDevice(std::unique_ptr<Context> context);

} // namespace dspk::driver::gpu

#endif // DSPK_RUNTIME_DRIVERS_GPU_STREAMDEVICE_H
