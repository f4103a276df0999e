// A pipeline over live blocks.

#include "dspk/Pipeline.h"

#include "dspk/Reduce.h"
#include "lib/io/Elements.h"
#include "lib/pipeline/Chain.h"
#include "lib/signal/Precision.h"
#include "lib/support/Arrange.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::pipeline {
namespace {

using namespace detail;
using dspk::detail::reject;

/// Blocks that are gone cannot be computed again. So wherever float32 might not
/// be enough, they are computed in float64 from the start.
Chain liveChain(const Pipeline &pipeline, const io::RecordingInfo &input,
                Stream &stream) {
  // Nor can a filter trade time for memory.
  constexpr int64_t kUnbounded = INT64_MAX;
  Chain chain(pipeline, input, Working::AsResult, kUnbounded);
  if (chain.needsGauge() && signal::detail::hasFloat64(stream))
    return {pipeline, input, Working::Float64, kUnbounded};
  return chain;
}

/// Whether a block of floats would surely pass the intake's check. Only the
/// extremes of its channels come to the host.
bool looksSound(Stream &stream, const Intake &intake, const View &block) {
  using enum primitives::Reduction;
  Array extremes(stream, block.type(), {2, intake.storedColumns});
  primitives::reduce(stream, Min, block, extremes.view().select(0, 0));
  primitives::reduce(stream, Max, block, extremes.view().select(0, 1));
  return intake.acceptsAllOf(toHost(stream, extremes));
}

} // namespace

struct Live::State {
  State(const Pipeline &pipeline, const io::RecordingInfo &input, Stream queue)
      : stream(std::move(queue)), chain(liveChain(pipeline, input, stream)),
        gauge(chain.startGauge(stream)),
        run(chain, stream, std::nullopt, gauge.get(),
            [this](const Block &block) { ready.push_back(block); }) {}

  /// Checks a block, converts it, and runs the stages on it.
  void take(View block) {
    const Intake &intake = chain.intake;
    int64_t samples = block.shape()[0];
    Array rows, dense, converted, uploaded;
    if (isComplex(block.type()) && !block.isContiguous())
      block = rows = inRows(block);
    block = asColumns(block);
    if (intake.uploadType != intake.storedType || needsHostCheck(block)) {
      if (!block.device().isCpu() || !block.isContiguous())
        block = dense = toHost(stream, block);
      intake.check(block, taken);
    }
    if (intake.uploadType != intake.storedType) {
      if (taken == 0)
        levels = toHost(stream, block.slice(0, 0, 1));
      converted = io::detail::hostMatrix(intake.uploadType, samples,
                                         intake.storedColumns);
      intake.convert(block, levels, converted);
      block = converted;
    }
    if (block.device() != stream.device())
      block = uploaded = Array::copyOf(stream, block);
    taken += samples;
    run.push(block);
  }

  /// A dense copy of complex samples, on the side where they are.
  Array inRows(const View &block) {
    if (block.device() != stream.device())
      return toHost(stream, block);
    Array rows(stream, block.type(), block.shape());
    dspk::detail::arrange(stream, block, rows);
    return rows;
  }

  bool needsHostCheck(const View &block) {
    return !chain.intake.acceptsAll() &&
           (block.device().isCpu() || isInteger(block.type()) ||
            !looksSound(stream, chain.intake, block));
  }

  /// Runs `work`, and gathers what it makes ready.
  template <typename Work>
  Array collect(Work work, bool isLast) {
    if (ended)
      reject("this live pipeline has finished or failed; start another");
    ended = true;
    try {
      work();
    } catch (const BadSample &) {
      // No stage has seen the block, so the caller may mend it and go on.
      ended = false;
      throw;
    }
    int64_t samples = 0;
    for (const Block &block : ready)
      samples += block.samples();
    given += samples;
    if (gauge && given >= kFewestToJudge)
      chain.rounding.judge(toHost(stream, gauge->readings()), Use::Result);
    Array result(stream, chain.output.type, {samples, chain.output.channels});
    for (; !ready.empty(); ready.pop_back()) {
      int64_t begin = samples - ready.back().samples();
      stream.copy(ready.back(), asColumns(result).slice(0, begin, samples));
      samples = begin;
    }
    ended = isLast;
    return result;
  }

  Stream stream;
  Chain chain;
  /// Only on a device without float64.
  std::unique_ptr<Gauge> gauge;
  std::vector<Block> ready;
  Run run;
  /// The first sample, if blocks are converted.
  Array levels;
  /// The samples of the input and of the result so far.
  int64_t taken = 0;
  int64_t given = 0;
  bool ended = false;
};

Live::Live(const Pipeline &pipeline, const io::RecordingInfo &input,
           Stream stream)
    : state(std::make_unique<State>(pipeline, input, std::move(stream))) {}

Live::Live(Live &&other) noexcept = default;
Live &Live::operator=(Live &&other) noexcept = default;
Live::~Live() = default;

const io::RecordingInfo &Live::info() const { return state->chain.output; }

Array Live::push(const View &block) {
  const Intake &intake = state->chain.intake;
  int64_t channels = intake.storedColumns / partsOf(intake.sampleType);
  if (block.rank() != 2 || block.shape()[1] != channels ||
      block.type() != intake.sampleType)
    reject("push: the block is {} {}, but must be {} [samples, {}]",
           io::dtypeName(block.type()), toString(block.shape()),
           io::dtypeName(intake.sampleType), channels);
  return state->collect(
      [&] {
        if (!block.empty())
          state->take(block);
      },
      /*isLast=*/false);
}

Array Live::finish() {
  return state->collect([&] { state->run.finish(); }, /*isLast=*/true);
}

} // namespace dspk::pipeline
