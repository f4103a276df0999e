// The whitening stage, and its fit.

#include "lib/pipeline/Whitening.h"

#include "lib/pipeline/Conveyor.h"
#include "lib/signal/Excerpts.h"
#include "lib/signal/WhiteningFit.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <utility>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;
using signal::detail::Moments;
using signal::detail::Ranges;
using signal::detail::Source;

/// F64 [C, 2], without copying.
View positionsOf(const io::RecordingInfo &info) {
  static_assert(sizeof(io::Position) == 2 * sizeof(double));
  return {info.positions.data(), ElementType::F64, {info.channels, 2}};
}

/// The result of a pipeline, a range at a time.
class Tap {
public:
  Tap(const Pipeline &pipeline, const io::Reader &input, Conveyor &conveyor,
      const RunOptions &options)
      : chain(pipeline, input.info(), Working::AsResult, options.memory),
        input(input), conveyor(conveyor),
        window(Conveyor::windowFor(chain, conveyor.stream().device(),
                                   options.window)) {}

  const io::RecordingInfo &info() const { return chain.output; }

  /// The samples of the input, to one side, on which an output depends.
  int64_t reach() const {
    Range range = chain.reachOf({info().samples / 2, info().samples / 2 + 1});
    int64_t middle = input.info().samples / 2;
    return std::max(middle - range.begin, range.end - 1 - middle);
  }

  /// What it reads is also added to `sums`, unless that is null.
  Source source(linalg::CovarianceAccumulator *sums = nullptr) {
    return {info().samples, info().channels, [this, sums](Range range) {
              Stream &stream = conveyor.stream();
              Array x(stream, info().type,
                      {range.end - range.begin, info().channels});
              int64_t end = 0;
              run(range, [&](const Block &block) {
                int64_t begin = std::exchange(end, end + block.samples());
                stream.copy(block, x.view().slice(0, begin, end));
              });
              if (sums)
                sums->add(x);
              return x;
            }};
  }

  linalg::CovarianceAccumulator startSums() {
    return {conveyor.stream(), info().type, info().channels};
  }

  Moments sum(const Ranges &ranges) {
    linalg::CovarianceAccumulator sums = startSums();
    for (Range range : ranges)
      run(range, [&](const Block &block) { sums.add(block); });
    return {conveyor.stream(), sums, /*ddof=*/1};
  }

private:
  void run(Range range, const Emit &emit) {
    conveyor.runOnDevice({chain, input, window, range}, emit);
  }

  Chain chain;
  const io::Reader &input;
  Conveyor &conveyor;
  int64_t window;
};

/// Which channels of a pipeline's result are made of `constant` ones alone.
std::vector<bool> traceConstant(const Pipeline &pipeline,
                                const io::RecordingInfo &input,
                                std::vector<bool> constant) {
  Pipeline done = pipeline;
  done.stages.clear();
  for (const Stage &stage : pipeline.stages) {
    auto mix = [&](size_t outputs, auto dependsOn) {
      std::vector<bool> mixed(outputs, true);
      for (size_t from = 0; from < constant.size(); ++from)
        for (size_t to = 0; to < outputs && !constant[from]; ++to)
          if (dependsOn(to, from))
            mixed[to] = false;
      constant = std::move(mixed);
    };
    if (const auto *matrix = std::get_if<Matrix>(&stage)) {
      mix(matrix->weights.size(), [&](size_t to, size_t from) {
        return matrix->weights[to][from] != 0;
      });
    } else if (const auto *reference = std::get_if<Reference>(&stage)) {
      std::vector groups = reference->byShank ? Chain(done, input).output.shanks
                                              : reference->groups;
      mix(constant.size(), [&](size_t to, size_t from) {
        return groups.empty() || groups[to] == groups[from];
      });
    }
    done.stages.push_back(stage);
  }
  return constant;
}

} // namespace

Step stepFor(const Whiten &stage, io::RecordingInfo &info) {
  if (stage.windows < 1 || stage.windowSamples < 2)
    reject("it needs at least 1 window of 2 samples");
  if (!(stage.epsilon >= 0 && std::isfinite(stage.epsilon)))
    reject("its epsilon must be 0 or more, not {}", stage.epsilon);
  if (stage.neighbors && *stage.neighbors < 1)
    reject("it needs at least 1 neighbor, not {}", *stage.neighbors);
  auto isOffProbe = [](io::Position position) {
    return std::isnan(position.x);
  };
  if (stage.neighbors && (info.positions.empty() ||
                          std::ranges::any_of(info.positions, isOffProbe)))
    reject("to find neighbors, it needs every channel's position; give a "
           "'probe' file");
  return {[](const Context &) -> std::unique_ptr<Operator> {
    reject("a live pipeline cannot fit its whitening; fit it to a recording "
           "first");
  }};
}

Matrix fitWhitening(const Whiten &stage, const Pipeline &earlier,
                    const io::Reader &input, Device device,
                    const RunOptions &options) {
  Conveyor conveyor(device);
  Stream &stream = conveyor.stream();
  Tap tap(earlier, input, conveyor, options);
  const io::RecordingInfo &info = tap.info();
  int64_t needed = std::min(stage.neighbors.value_or(INT64_MAX), info.channels);
  auto requireEnough = [&](int64_t count, std::string_view which) {
    if (count <= needed)
      reject("whitening {} channels needs more than {} samples{}", needed,
             count, which);
  };
  requireEnough(info.samples / stage.windows > stage.windowSamples
                    ? stage.windows * stage.windowSamples
                    : info.samples,
                "");

  Tap recorded(unprocessed(earlier), input, conveyor, options);
  Ranges live =
      sampleAroundGaps(stream, recorded.source(),
                       {info.samples, stage.windows, stage.windowSamples,
                        tap.reach() - recorded.reach()});
  // Most signals have no bursts, and are summed while those are sought.
  linalg::CovarianceAccumulator sums = tap.startSums();
  Ranges ranges = removeBursts(stream, tap.source(&sums), live);
  int64_t count = signal::detail::lengthOf(ranges);
  requireEnough(count, " outside gaps and bursts");
  bool isSummed =
      count == sums.count() && count == signal::detail::lengthOf(live);

  // The rounding of float32 would pass for faint directions, or hide a faint
  // signal on a large offset.
  Pipeline wide = earlier;
  wide.type = ElementType::F64;
  std::vector<bool> constant(info.channels);
  if (!earlier.stages.empty())
    constant = traceConstant(
        earlier, input.info(),
        findConstant(stream,
                     Tap(unprocessed(wide), input, conveyor, options).source(),
                     ranges, info.samples));

  std::optional<linalg::Neighborhoods> neighborhoods;
  if (stage.neighbors)
    neighborhoods = linalg::nearestChannels(positionsOf(info), needed);
  std::vector weights = signal::detail::fitWhitening(
      stream, isSummed ? Moments(stream, sums, /*ddof=*/1) : tap.sum(ranges),
      input.info().type, constant,
      [&] { return Tap(wide, input, conveyor, options).sum(ranges); },
      neighborhoods, {stage.epsilon});
  Matrix matrix;
  for (auto row = weights.begin(); row != weights.end(); row += info.channels)
    matrix.weights.emplace_back(row, row + info.channels);
  return matrix;
}

} // namespace dspk::pipeline::detail
