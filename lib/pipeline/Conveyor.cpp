#include "lib/pipeline/Conveyor.h"

#include "dspk/WorkAhead.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <bit>
#include <future>
#include <utility>

namespace dspk::pipeline::detail {
namespace {

// The bounds on a window's size at its widest. Larger ones spread the cost of
// launches and of margins; smaller ones stay in a cache, and take less pinned
// memory.
constexpr int64_t kLeastWindowBytes = 8 << 20;
constexpr int64_t kMostWindowBytes = 16 << 20;

// The bounds on the blocks in flight on each side, each with a thread. One
// thread copies a few gigabytes a second, and a large device takes several
// times that.
constexpr int64_t kFewestSlots = 2;
constexpr int64_t kMostSlots = 6;

int64_t windowBytes(Device device) {
  return std::clamp(dspk::detail::workspaceBytes(device), kLeastWindowBytes,
                    kMostWindowBytes);
}

int64_t countSlots(Device device) {
  return std::clamp(dspk::detail::workspaceBytes(device) / kLeastWindowBytes,
                    kFewestSlots, kMostSlots);
}

/// Runs `work` on another thread, unless the process is limited to one, or
/// lacks the memory for more. The future waits for it when destroyed, so work
/// never outlives what it uses.
template <typename Work>
std::shared_future<void> inBackground(const Work &work) {
  using enum std::launch;
  return std::async(threadLimit() > 1 ? async | deferred : deferred, work);
}

/// Waits for the task, if there is one, and throws what it threw.
void complete(std::shared_future<void> &task) {
  if (task.valid())
    std::exchange(task, {}).get();
}

} // namespace

Conveyor::Conveyor(Stream compute)
    : device(compute.device()), uploads(device), compute(std::move(compute)),
      downloads(device) {
  for (int64_t left = countSlots(device); left > 0; --left) {
    inbound.emplace_back(device);
    outbound.emplace_back(device);
  }
}

int64_t Conveyor::windowFor(const Chain &chain, Device device,
                            std::optional<int64_t> requested) {
  if (requested && *requested < 1)
    dspk::detail::reject("a window must have at least 1 sample, not {}",
                         *requested);
  auto bytes = static_cast<double>(windowBytes(device));
  return requested.value_or(std::bit_floor(
      static_cast<uint64_t>(std::max(bytes / chain.widestBytes, 1.0))));
}

View Conveyor::hostView(Buffer &memory, ElementType type, const Dims &shape) {
  size_t bytes = shape[0] * shape[1] * sizeOf(type);
  if (memory.bytes() < bytes)
    memory =
        device.isCpu() ? Buffer(device, bytes) : Buffer::pinned(device, bytes);
  return memory.view(type, shape);
}

void Conveyor::replay(const Job &job, Gauge *gauge, size_t stages,
                      Range outputs, const Emit &emit) {
  if (!nested)
    nested = std::make_unique<Conveyor>(compute);
  // It makes no progress, but whoever listens may want to stop it.
  auto progress = [&](int64_t, int64_t) {
    if (job.progress)
      job.progress(0, job.outputs.end - job.outputs.begin);
  };
  nested->convey({job.chain, job.input, job.window, outputs, progress, stages},
                 gauge, emit);
}

void Conveyor::convey(const Job &job, Gauge *gauge, const Emit &emit) {
  const Intake &intake = job.chain.intake;
  Run run(job.chain, compute,
          Run::Task{
              job.outputs, job.stages,
              std::bind_front(&Conveyor::replay, this, std::cref(job), gauge)},
          gauge, emit);
  auto [begin, end] = run.inputs();
  int64_t window = std::min(job.window, end - begin);
  int64_t windows = (end - begin + window - 1) / window;
  auto shapeOf = [&](int64_t index) {
    return Dims{std::min(window, end - begin - index * window),
                intake.storedColumns};
  };

  Array levels = job.chain.levelsFor(job.input, begin);
  int64_t slots = std::ssize(inbound);
  std::vector<std::shared_future<void>> reads(slots);
  auto startReading = [&](int64_t index) {
    if (index >= windows)
      return;
    Slot &slot = inbound[index % slots];
    View host = hostView(slot.host, intake.uploadType, shapeOf(index));
    reads[index % slots] = inBackground(
        [&job, &slot, &levels, host, first = begin + index * window] {
          slot.copied.synchronize();
          job.chain.intake.read(job.input, first, levels, host);
        });
  };
  for (int64_t index = 0; index < slots; ++index)
    startReading(index);

  WorkAhead work(device);
  for (int64_t index = 0; index < windows; ++index) {
    work.beginStep(windows - 1 - index);
    Slot &slot = inbound[index % slots];
    complete(reads[index % slots]);
    View stored = slot.host.view(intake.uploadType, shapeOf(index));
    if (device.isCpu()) {
      run.push(stored);
      startReading(index + slots);
    } else {
      if (slot.remote.bytes() < slot.host.bytes())
        slot.remote = Buffer(device, slot.host.bytes());
      View remote = slot.remote.view(stored.type(), stored.shape());
      uploads.wait(slot.used);
      uploads.copy(stored, remote);
      uploads.signal(slot.copied);
      startReading(index + slots);
      compute.wait(slot.copied);
      run.push(remote);
      compute.signal(slot.used);
    }
    if (index + 1 == windows)
      run.finish();
    if (int64_t total = job.outputs.end - job.outputs.begin; job.progress)
      job.progress(static_cast<int64_t>((index + 1.0) / windows * total),
                   total);
  }
}

void Conveyor::runOnDevice(const Job &job, const Emit &emit) {
  if (job.chain.workingType == ElementType::F64 ||
      job.outputs.end - job.outputs.begin < kFewestToJudge)
    return convey(job, nullptr, emit);
  Gauge gauge(job.chain.rounding, compute);
  convey(job, &gauge, emit);
  job.chain.rounding.judge(toHost(compute, gauge.readings()), Use::Fit);
}

void Conveyor::runToHost(const Job &job, Order order, const Deliver &deliver) {
  std::vector<std::shared_future<void>> deliveries(outbound.size());
  size_t next = 0;
  int64_t offset = 0;
  std::unique_ptr<Gauge> gauge = job.chain.startGauge(compute);
  convey(job, gauge.get(), [&](const Block &block) {
    size_t last = (next + outbound.size() - 1) % outbound.size();
    Slot &slot = outbound[next];
    complete(deliveries[next]);
    // Blocks in any order can be delivered again, so the verdict on the whole
    // is enough. An early one spares most of a run that is in vain.
    auto reaches = [&](int64_t count) {
      return offset < count && count <= offset + block.samples();
    };
    bool isJudged =
        gauge && (order == Order::Sequential || reaches(kFewestToJudge) ||
                  reaches(job.outputs.end - job.outputs.begin));
    Block measured = isJudged ? gauge->readings() : Block();
    View host = block, readings = measured;
    if (!device.isCpu()) {
      host = hostView(slot.host, host.type(), host.shape());
      compute.signal(slot.used);
      downloads.wait(slot.used);
      downloads.copy(block, host);
      if (isJudged) {
        readings = hostView(slot.readings, readings.type(), readings.shape());
        downloads.copy(measured, readings);
      }
      downloads.signal(slot.copied);
    }
    // The task holds the blocks, or their next user would wait for the
    // download.
    deliveries[next] =
        inBackground([&job, &deliver, &slot, host, readings, offset,
                      held = std::array{block, measured},
                      earlier = order == Order::Sequential
                                    ? deliveries[last]
                                    : std::shared_future<void>()]() mutable {
          slot.copied.synchronize();
          if (!readings.empty())
            job.chain.rounding.judge(readings, Use::Result);
          complete(earlier);
          deliver(offset, host);
        });
    offset += block.samples();
    next = (next + 1) % outbound.size();
  });
  for (size_t i = 0; i < outbound.size(); ++i)
    complete(deliveries[(next + i) % outbound.size()]);
}

} // namespace dspk::pipeline::detail
