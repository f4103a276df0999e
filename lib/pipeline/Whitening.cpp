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

/// Gaps are sought in the windows and as far to each side as the earlier stages
/// ring, but in at most so many values of the input. Each takes half a byte;
/// more would avoid the ringing of farther gaps.
constexpr int64_t kMostScreened = 1 << 29;

/// F64 [C, 2], without copying.
View positionsOf(const io::RecordingInfo &info) {
  static_assert(sizeof(io::Position) == 2 * sizeof(double));
  return {info.positions.data(), ElementType::F64, {info.channels, 2}};
}

/// Turns the covariance of complex channels' columns into the real form of the
/// channels' own, in which each entry a + bi is a block [a, -b; b, a]. Its
/// inverse root has that form too.
void makeHermitian(Moments &moments) {
  size_t side = moments.means.size();
  for (size_t row = 0; row < side; row += 2) {
    double *upper = &moments.covariance[row * side], *lower = upper + side;
    for (size_t c = 0; c < side; c += 2) {
      upper[c] = lower[c + 1] = upper[c] + lower[c + 1];
      lower[c] -= upper[c + 1];
      upper[c + 1] = -lower[c];
    }
    moments.means[row] = moments.means[row + 1] =
        std::hypot(moments.means[row], moments.means[row + 1]);
  }
}

/// Each column's neighbours are those of its channel, with both their parts.
linalg::Neighborhoods ofColumns(const linalg::Neighborhoods &near,
                                int64_t parts) {
  linalg::Neighborhoods columns{near.count * parts};
  for (size_t first = 0; first < near.channels.size(); first += near.count)
    for (int64_t own = 0; own < parts; ++own)
      for (int64_t channel :
           std::span(near.channels).subspan(first, near.count))
        for (int64_t part = 0; part < parts; ++part)
          columns.channels.push_back(channel * parts + (own + part) % parts);
  return columns;
}

/// From a square matrix of weights among the columns of `info`.
Matrix toStage(std::span<const double> weights, const io::RecordingInfo &info) {
  Matrix matrix;
  int64_t side = columnsOf(info), parts = partsOf(info.type);
  for (int64_t row = 0; row < side; ++row) {
    std::vector<double> &entries =
        (row % parts == 0 ? matrix.weights : matrix.imaginary).emplace_back();
    for (int64_t column = 0; column < side; column += parts)
      entries.push_back(weights[row * side + column]);
  }
  return matrix;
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
    return {info().samples, columnsOf(info()), [this, sums](Range range) {
              Stream &stream = conveyor.stream();
              Array x(stream, chain.resultType,
                      {range.end - range.begin, columnsOf(info())});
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
    return {conveyor.stream(), chain.resultType, columnsOf(info())};
  }

  Moments sum(const Ranges &ranges) {
    linalg::CovarianceAccumulator sums = startSums();
    for (Range range : ranges)
      run(range, [&](const Block &block) { sums.add(block); });
    return momentsOf(sums);
  }

  Moments momentsOf(linalg::CovarianceAccumulator &sums) {
    Moments moments(conveyor.stream(), sums, /*ddof=*/1);
    if (isComplex(info().type))
      makeHermitian(moments);
    return moments;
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

/// Which channels of a pipeline's result are made of `constant` columns alone.
std::vector<bool> traceConstant(const Pipeline &pipeline,
                                const io::RecordingInfo &input,
                                std::vector<bool> constant) {
  if (isComplex(input.type))
    constant = joinPairs(constant, std::logical_and());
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
        return weightOf(*matrix, to, from) != 0.0;
      });
    } else if (const auto *reference = std::get_if<Reference>(&stage)) {
      std::vector groups = reference->byShank ? Chain(done, input).output.shanks
                                              : reference->groups;
      mix(constant.size(), [&](size_t to, size_t from) {
        return groups.empty() || groups[to] == groups[from];
      });
    } else if (std::holds_alternative<ToComplex>(stage)) {
      constant = joinPairs(constant, std::logical_and());
    } else if (const auto *real = std::get_if<ToReal>(&stage);
               real && real->part == Part::Both) {
      constant = repeatEach(constant, 2);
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
  int64_t spare = kMostScreened / columnsOf(recorded.info()) / stage.windows -
                  stage.windowSamples;
  int64_t ringing =
      std::min(tap.reach() - recorded.reach(), std::max<int64_t>(spare / 2, 0));
  Ranges live = sampleAroundGaps(
      stream, recorded.source(),
      {info.samples, stage.windows, stage.windowSamples, ringing});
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

  int64_t parts = partsOf(info.type);
  std::optional<linalg::Neighborhoods> neighborhoods;
  if (stage.neighbors)
    neighborhoods =
        ofColumns(linalg::nearestChannels(positionsOf(info), needed), parts);
  std::vector weights = signal::detail::fitWhitening(
      stream, isSummed ? tap.momentsOf(sums) : tap.sum(ranges),
      partType(input.info().type), repeatEach(constant, parts),
      [&] { return Tap(wide, input, conveyor, options).sum(ranges); },
      neighborhoods, {stage.epsilon});
  return toStage(weights, info);
}

} // namespace dspk::pipeline::detail
