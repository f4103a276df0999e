// Copying and zeroing strided arrays with drivers that move only ranges.
//
// A copy is cut into runs that are contiguous on both sides. When they are too
// short to be worth a driver call each, the host does the rearranging.

#include "dspk/Buffer.h"
#include "runtime/device/DeviceState.h"
#include "runtime/device/Geometry.h"
#include "runtime/device/HostCopy.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"

namespace dspk {

using namespace detail;
using driver::Address;

/// The bytes that a GPU's bus moves in the time of one driver call. Higher
/// sends more copies through the host, which also waits for the stream.
static constexpr int64_t kBytesPerCall = 16 << 10;

/// So few runs are always queued directly, to keep small copies asynchronous.
static constexpr int64_t kFewRuns = 16;

/// A recording holds a command for each run. More would let one copy make
/// replays slower than a kernel that does the same.
static constexpr int64_t kMaxRecordedRuns = 4096;

namespace {

/// Two arrays of one shape, as runs of bytes in the destination's order.
class Runs {
public:
  Runs(const View &source, const View &destination)
      : bytes(sizeOf(source.type())), from(addressOf(source)),
        to(addressOf(destination)) {
    const int64_t elementBytes = bytes;
    for (int64_t axis : axesByStride(destination.strides())) {
      Loop loop{source.shape()[axis], source.strides()[axis] * elementBytes,
                destination.strides()[axis] * elementBytes};
      if (loop.length == 1)
        continue;
      if (loop.toStep < 0) {
        from += (loop.length - 1) * loop.fromStep;
        to += (loop.length - 1) * loop.toStep;
        loop = {loop.length, -loop.fromStep, -loop.toStep};
      }
      if (loop.fromStep == bytes && loop.toStep == bytes) {
        bytes *= loop.length;
      } else {
        loops[depth++] = loop;
        count *= loop.length;
      }
    }
  }

  /// Calls `visit` with the source and destination of each run.
  void forEach(auto visit) const { walk(depth, from, to, visit); }

  int64_t bytes;
  int64_t count = 1;

private:
  void walk(size_t level, Address source, Address destination,
            auto &visit) const {
    const Loop &loop = level == 0 ? Loop{1, 0, 0} : loops[level - 1];
    for (int64_t i = 0; i < loop.length; ++i) {
      if (level <= 1)
        visit(source, destination);
      else
        walk(level - 1, source, destination, visit);
      source += loop.fromStep;
      destination += loop.toStep;
    }
  }

  struct Loop {
    int64_t length;
    int64_t fromStep;
    int64_t toStep;
  };
  Address from;
  Address to;
  /// Innermost first.
  std::array<Loop, kMaxRank> loops{};
  size_t depth = 0;
};

/// Host memory for a while, behind a view with the given strides.
struct Staging {
  Staging(const View &like, const Dims &strides)
      : extent(extentOf(like.shape(), strides)),
        buffer(Device::cpu(), extent.size() * sizeOf(like.type())),
        view(buffer.view(like.type(), like.shape(), strides, -extent.begin)) {}

  Extent extent;
  Buffer buffer;
  View view;
};

} // namespace

static void *pointerTo(Address address) {
  return reinterpret_cast<void *>(address);
}

/// Whether to fetch all that a GPU array spans rather than run by run.
static bool isScattered(const View &source, const Runs &runs) {
  int64_t spanBytes = extentOf(source).size() * sizeOf(source.type());
  return runs.count > std::max(kFewRuns, spanBytes / kBytesPerCall);
}

static Staging fetchSpan(StreamState &stream, const View &source) {
  Staging staging(source, source.strides());
  int64_t offset = staging.extent.begin * sizeOf(source.type());
  LockedQueue queue = stream.queue();
  queue->download(addressOf(source) + offset,
                  pointerTo(addressOf(staging.view) + offset),
                  staging.buffer.bytes());
  queue->synchronize();
  return staging;
}

/// Dense strides with the order and signs of `view`'s.
static Dims packedStrides(const View &view) {
  Dims strides = view.strides();
  int64_t stride = 1;
  for (int64_t axis : axesByStride(view.strides())) {
    strides[axis] = strides[axis] < 0 ? -stride : stride;
    stride *= view.shape()[axis];
  }
  return strides;
}

static void upload(StreamState &stream, const View &source,
                   const View &destination) {
  Runs runs(source, destination);
  if (runs.count > Runs(destination, destination).count &&
      isScattered(destination, runs)) {
    // Queued work may still be filling a pinned source.
    stream.queue()->synchronize();
    Staging packed(destination, packedStrides(destination));
    copyOnHost(source, packed.view);
    return upload(stream, packed.view, destination);
  }
  LockedQueue queue = stream.queue();
  runs.forEach([&](Address from, Address to) {
    queue->upload(pointerTo(from), to, runs.bytes);
  });
}

static void download(StreamState &stream, const View &source,
                     const View &destination) {
  Runs runs(source, destination);
  if (isScattered(source, runs))
    return copyOnHost(fetchSpan(stream, source).view, destination);
  LockedQueue queue = stream.queue();
  runs.forEach([&](Address from, Address to) {
    queue->download(from, pointerTo(to), runs.bytes);
  });
}

static void checkRecordable(const StreamState &stream, const Runs &runs) {
  if (stream.recording() && runs.count > kMaxRecordedRuns)
    fail(ErrorCode::Unsupported,
         "a recording cannot hold a copy or zeroing of {} separate pieces; use "
         "dense arrays of one layout, or a kernel",
         runs.count);
}

static void copyOnDevice(StreamState &stream, const View &source,
                         const View &destination) {
  Runs runs(source, destination);
  checkRecordable(stream, runs);
  if (!stream.recording() && isScattered(source, runs) &&
      runs.count > Runs(destination, destination).count)
    return upload(stream, fetchSpan(stream, source).view, destination);
  runs.forEach([&](Address from, Address to) {
    stream.submit(driver::Copy{from, to, static_cast<size_t>(runs.bytes)});
  });
}

static void checkOperand(const StreamState &stream, const View &view,
                         std::string_view role, bool written) {
  stream.device.checkUsable();
  if (!view.device().isCpu() && &stateOf(view.device()) != &stream.device)
    reject("{} is on {}, but the stream is on {}; use a stream of {}, and go "
           "through the CPU between two GPUs",
           role, view.device().name(), stream.device.info.name,
           view.device().name());
  if (isDangling(view))
    reject("{} belongs to a buffer that has been destroyed", role);
  if (!view.address() && !view.empty())
    reject("{} is a null pointer", role);
  if (written && view.isReadOnly())
    reject("{} is read-only", role);
}

void Stream::copy(const View &source, const View &destination) {
  checkOperand(*state, source, "the copy's source", /*written=*/false);
  checkOperand(*state, destination, "the copy's destination", /*written=*/true);
  if (source.type() != destination.type() ||
      source.shape() != destination.shape())
    reject("cannot copy {}{} to {}{}: types and shapes must match",
           toString(source.type()), toString(source.shape()),
           toString(destination.type()), toString(destination.shape()));
  if (mayOverlapItself(destination))
    reject("the copy's destination overlaps itself: its shape is {} and its "
           "strides are {}",
           toString(destination.shape()), toString(destination.strides()));
  if (mayOverlap(source, destination))
    reject("the copy's source and destination overlap");
  if (source.empty())
    return;

  bool fromHost = source.device().isCpu();
  bool toHost = destination.device().isCpu();
  if (!state->device.isCpu && (fromHost || toHost))
    state->checkNotRecording("a copy to or from the host");
  state->use(source);
  state->use(destination);

  if (state->recording() || (!fromHost && !toHost)) {
    copyOnDevice(*state, source, destination);
  } else if (!toHost) {
    upload(*state, source, destination);
  } else if (!fromHost) {
    download(*state, source, destination);
  } else {
    synchronize();
    copyOnHost(source, destination);
  }
}

void Stream::zero(const View &array) {
  checkOperand(*state, array, "the array to zero", /*written=*/true);
  if (array.device() != device())
    reject("the array to zero is on the CPU, but the stream is on {}",
           device().name());
  if (array.empty())
    return;
  Runs runs(array, array);
  checkRecordable(*state, runs);
  state->use(array);
  runs.forEach([&](Address, Address to) {
    state->submit(driver::Fill{to, 0, static_cast<size_t>(runs.bytes)});
  });
}

} // namespace dspk
