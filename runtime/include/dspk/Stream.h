// Ordered queues of work, the events between them, and recorded sequences.

#ifndef DSPK_STREAM_H
#define DSPK_STREAM_H

#include "dspk/View.h"

#include <functional>
#include <memory>

namespace dspk {

namespace detail {
class StreamState;
struct EventState;
struct RecordedWorkState;
} // namespace detail

/// A point in a stream's work. It may be signalled again and again.
class Event {
public:
  explicit Event(Device device);

  /// True also if it was never signalled.
  bool isDone() const;
  void synchronize() const;
  /// The device's time from `start` to this event. Waits for both.
  double secondsSince(const Event &start) const;

private:
  friend detail::Internals;
  std::shared_ptr<detail::EventState> state;
};

/// Work that Stream::record captured. It keeps alive the kernels and buffers
/// that it uses; the application keeps alive its own memory.
class RecordedWork {
private:
  friend detail::Internals;
  explicit RecordedWork(std::shared_ptr<detail::RecordedWorkState> state)
      : state(std::move(state)) {}

  std::shared_ptr<detail::RecordedWorkState> state;
};

/// Runs work in the order given. On a GPU, calls return once the work is
/// queued; on the CPU, once it is done. Threads may share a stream. Copies of
/// a Stream are the same stream, and the last to go waits for its work.
class Stream {
public:
  explicit Stream(Device device);

  /// Queues work on the application's CUstream or hipStream_t, which must
  /// outlive the result. Null is the driver's default stream.
  static Stream adopt(Device device, void *nativeStream);

  Device device() const;

  /// Copies between arrays of one type and shape, each on the CPU or on this
  /// device, with any strides. It is fastest when both are dense and ordered
  /// alike. A host source may be reused on return unless it is pinned; a host
  /// destination is ready once the stream is synchronized.
  void copy(const View &source, const View &destination);
  /// Sets every element to zero.
  void zero(const View &array);

  /// Makes `event` stand for the work queued so far.
  void signal(Event &event);
  /// Holds later work back until `event` is done. An event of another device
  /// is waited for on the host.
  void wait(const Event &event);
  /// Waits for all queued work, and throws if any of it failed.
  void synchronize();

  /// Calls `work`, and captures instead of running the launches, zeroing and
  /// on-device copies that this thread gives the stream meanwhile. They are
  /// checked now, and nothing is tuned.
  RecordedWork record(const std::function<void()> &work);
  /// Queues the captured work, on the memory's present contents.
  void replay(const RecordedWork &recording);

  /// The CUstream, hipStream_t or VkQueue; null for the CPU.
  void *nativeHandle() const;

private:
  friend detail::Internals;
  explicit Stream(std::shared_ptr<detail::StreamState> state)
      : state(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state;
};

} // namespace dspk

#endif // DSPK_STREAM_H
