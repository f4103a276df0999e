// Moving a recording through a chain, with every part of the machine at work.
//
// Threads read windows ahead into pinned memory. One stream uploads them, a
// second computes, and a third downloads, ordered only by events. More threads
// hand the results on. The calling thread queues the work, and waits only when
// it is a whole ring of buffers ahead.

#ifndef DSPK_LIB_PIPELINE_CONVEYOR_H
#define DSPK_LIB_PIPELINE_CONVEYOR_H

#include "lib/pipeline/Chain.h"

namespace dspk::pipeline::detail {

/// Streams and buffers that are slow to make, for one run at a time.
class Conveyor {
public:
  explicit Conveyor(Device device) : Conveyor(Stream(device)) {}
  explicit Conveyor(Stream compute);

  Stream &stream() { return compute; }

  /// The input samples of one window.
  static int64_t windowFor(const Chain &chain, Device device,
                           std::optional<int64_t> requested);

  struct Job {
    const Chain &chain;
    const io::Reader &input;
    int64_t window;
    Range outputs;
    io::ProgressHandler progress;
    /// If given, only so many of the chain's first stages run.
    std::optional<size_t> stages;
  };

  /// Leaves the results on the device, in the order of stream(), for a fit. If
  /// they turn out too coarse for that, it throws NeedsFloat64 at the end.
  void runOnDevice(const Job &job, const Emit &emit);

  /// Receives host memory, and its first sample's place in the job's outputs.
  using Deliver = std::function<void(int64_t offset, const View &block)>;
  enum class Order { Any, Sequential };
  /// Throws NeedsFloat64 if the result is too coarse. In order, the blocks
  /// that were delivered before that are sound.
  void runToHost(const Job &job, Order order, const Deliver &deliver);

private:
  /// Memory on each side for one block, and the end of the copy between them.
  struct Slot {
    explicit Slot(Device device) : copied(device), used(device) {}

    Buffer host;
    Buffer remote;
    /// On the host: those of the gauge, when a result was computed.
    Buffer readings;
    Event copied;
    /// When the device is done with an upload, or has finished a download's
    /// source.
    Event used;
  };

  /// Shows every block to `gauge`, unless that is null.
  void convey(const Job &job, Gauge *gauge, const Emit &emit);
  /// Runs a part of `job` once more, while that waits.
  void replay(const Job &job, Gauge *gauge, size_t stages, Range outputs,
              const Emit &emit);
  View hostView(Buffer &memory, ElementType type, const Dims &shape);

  Device device;
  Stream uploads;
  Stream compute;
  Stream downloads;
  std::vector<Slot> inbound;
  std::vector<Slot> outbound;
  /// For replays, once there has been one.
  std::unique_ptr<Conveyor> nested;
};

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_CONVEYOR_H
