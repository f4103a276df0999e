// A pipeline over a recording.

#include "dspk/Pipeline.h"

#include "lib/io/Elements.h"
#include "lib/pipeline/Conveyor.h"
#include "lib/pipeline/Whitening.h"
#include "lib/signal/Precision.h"
#include "runtime/support/Diagnostics.h"

#include <mutex>
#include <utility>

namespace dspk::pipeline {
namespace {

using namespace detail;
using dspk::detail::reject;

Device deviceFor(const RunOptions &options) {
  return options.device ? *options.device : Device::preferred();
}

class PipelineReader : public io::Reader {
public:
  PipelineReader(Pipeline fitted, Chain ready,
                 std::shared_ptr<const io::Reader> input,
                 const RunOptions &options)
      : Reader(ready.output), pipeline(std::move(fitted)),
        chain(std::move(ready)), input(std::move(input)),
        device(deviceFor(options)), window(options.window),
        memory(options.memory) {
    // A bad window should not wait for the first read.
    Conveyor::windowFor(chain, device, window);
  }

private:
  void readRows(int64_t first, const View &block,
                const io::ProgressHandler &progress) const override {
    int64_t rowBytes = block.shape()[1] * sizeOf(block.type());
    run({first, first + block.shape()[0]}, progress, Conveyor::Order::Any,
        [&](int64_t offset, const View &part) {
          std::ranges::copy(io::detail::bytesOf(part),
                            static_cast<char *>(block.address()) +
                                offset * rowBytes);
        });
  }

  void scanRows(int64_t first, int64_t count, const io::BlockHandler &handle,
                const io::ProgressHandler &progress) const override {
    run({first, first + count}, progress, Conveyor::Order::Sequential,
        [&](int64_t, const View &part) {
          handle(asSamples(part, info().type));
        });
  }

  /// A conveyor is kept for the next run, unless this one fails.
  void run(Range outputs, const io::ProgressHandler &progress,
           Conveyor::Order order, const Conveyor::Deliver &deliver) const {
    std::unique_ptr<Conveyor> conveyor;
    if (std::lock_guard lock(mutex); !idle.empty()) {
      conveyor = std::move(idle.back());
      idle.pop_back();
    }
    if (!conveyor)
      conveyor = std::make_unique<Conveyor>(device);
    runPrecisely(*conveyor, outputs, progress, order, deliver);
    std::lock_guard lock(mutex);
    idle.push_back(std::move(conveyor));
  }

  /// Turns to float64 if it must: for all the outputs, or if they are delivered
  /// in order, for the rest.
  void runPrecisely(Conveyor &conveyor, Range outputs,
                    const io::ProgressHandler &progress, Conveyor::Order order,
                    const Conveyor::Deliver &deliver) const {
    int64_t total = outputs.end - outputs.begin, delivered = 0, reported = 0;
    auto runRest = [&](const Chain &steps, Conveyor &on) {
      int64_t skipped = delivered;
      auto report = [&](int64_t done, int64_t) {
        reported = std::max(reported, skipped + done);
        if (progress)
          progress(reported, total);
      };
      on.runToHost({steps,
                    *input,
                    Conveyor::windowFor(steps, on.stream().device(), window),
                    {outputs.begin + skipped, outputs.end},
                    report},
                   order, [&](int64_t offset, const View &block) {
                     deliver(skipped + offset, block);
                     if (order == Conveyor::Order::Sequential)
                       delivered += block.shape()[0];
                   });
    };
    try {
      return runRest(chain, conveyor);
    } catch (const NeedsFloat64 &) {
      if (signal::detail::hasFloat64(conveyor.stream()))
        return runRest(wideChain(), conveyor);
      if (total >= kFewestToJudge)
        throw;
    }
    // So short a range may only seem to need it.
    Conveyor onHost(Device::cpu());
    runRest(wideChain(), onHost);
  }

  const Chain &wideChain() const {
    std::lock_guard lock(mutex);
    if (!wide)
      wide.emplace(pipeline, input->info(), Working::Float64, memory);
    return *wide;
  }

  Pipeline pipeline;
  Chain chain;
  std::shared_ptr<const io::Reader> input;
  Device device;
  std::optional<int64_t> window;
  int64_t memory;
  mutable std::mutex mutex;
  mutable std::optional<Chain> wide;
  mutable std::vector<std::unique_ptr<Conveyor>> idle;
};

Pipeline fitStages(Pipeline pipeline, const io::Reader &input,
                   const RunOptions &options) {
  Device device = deviceFor(options);
  Pipeline earlier = pipeline;
  earlier.stages.clear();
  for (Stage &stage : pipeline.stages) {
    if (const auto *whiten = std::get_if<Whiten>(&stage))
      stage = fitWhitening(*whiten, earlier, input, device, options);
    earlier.stages.push_back(stage);
  }
  return pipeline;
}

/// Turns to float64 if it must.
Pipeline fitPrecisely(Pipeline pipeline, const io::Reader &input,
                      const RunOptions &options) {
  try {
    return fitStages(pipeline, input, options);
  } catch (const NeedsFloat64 &) {
    if (!signal::detail::hasFloat64(deviceFor(options).defaultStream()))
      throw;
  }
  std::optional type = std::exchange(pipeline.type, ElementType::F64);
  pipeline = fitStages(std::move(pipeline), input, options);
  pipeline.type = type;
  return pipeline;
}

/// Throws for the first bad sample of the whole input.
void checkAll(const Intake &intake, const io::Reader &input) {
  int64_t first = 0;
  input.scan(0, input.info().samples, [&](const View &block) {
    intake.check(asColumns(block), first);
    first += block.shape()[0];
  });
}

} // namespace

Pipeline unprocessed(Pipeline pipeline) {
  std::erase_if(pipeline.stages, [](const Stage &stage) {
    return !std::holds_alternative<Bridge>(stage);
  });
  return pipeline;
}

Pipeline fit(Pipeline pipeline, const io::Reader &input,
             const RunOptions &options) {
  // A fault in a late stage should not wait for the fitting of an early one.
  Chain whole(pipeline, input.info());
  try {
    return fitPrecisely(std::move(pipeline), input, options);
  } catch (const BadSample &) {
    // A fit reads only parts, and may have passed over an earlier one.
    checkAll(whole.intake, input);
    throw;
  }
}

std::shared_ptr<io::Reader> apply(const Pipeline &pipeline,
                                  std::shared_ptr<const io::Reader> input,
                                  const RunOptions &options) {
  if (!input)
    reject("apply: the input is null");
  Pipeline fitted = fit(pipeline, *input, options);
  Chain chain(fitted, input->info(), Working::AsResult, options.memory);
  return std::make_shared<PipelineReader>(std::move(fitted), std::move(chain),
                                          std::move(input), options);
}

Range inputsFor(const Pipeline &pipeline, const io::RecordingInfo &input,
                Range outputs, const RunOptions &options) {
  Chain chain(pipeline, input, Working::AsResult, options.memory);
  auto [begin, end] = outputs;
  if (begin < 0 || begin >= end || end > chain.output.samples)
    reject("samples {} to {} are no part of the result's {}", begin, end,
           chain.output.samples);
  // A run may turn to float64.
  Range own = chain.reachOf(outputs);
  Range wide =
      Chain(pipeline, input, Working::Float64, options.memory).reachOf(outputs);
  return {std::min(own.begin, wide.begin), std::max(own.end, wide.end)};
}

} // namespace dspk::pipeline
