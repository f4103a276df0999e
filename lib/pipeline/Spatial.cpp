// The stages that mix the channels of each sample.

#include "lib/pipeline/Whitening.h"

#include "dspk/Covariance.h"
#include "dspk/Matmul.h"
#include "dspk/Whitening.h"
#include "lib/io/Elements.h"
#include "lib/signal/Groups.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;

/// F64 [C, 2], without copying.
View positionsOf(const io::RecordingInfo &info) {
  static_assert(sizeof(io::Position) == 2 * sizeof(double));
  return {info.positions.data(), ElementType::F64, {info.channels, 2}};
}

/// Evenly spaced, and apart; or the whole signal, if they would cover it.
std::vector<Range> spreadWindows(const Whiten &stage, int64_t samples) {
  int64_t spacing = samples / stage.windows;
  if (spacing <= stage.windowSamples)
    return {{0, samples}};
  std::vector<Range> windows;
  for (int64_t i = 0; i < stage.windows; ++i) {
    int64_t begin = i * spacing + (spacing - stage.windowSamples) / 2;
    windows.push_back({begin, begin + stage.windowSamples});
  }
  return windows;
}

/// In float64, row by row.
std::vector<std::vector<double>> download(Stream &stream, const View &matrix) {
  int64_t rows = matrix.shape()[0], columns = matrix.shape()[1];
  Array host = io::detail::hostMatrix(matrix.type(), rows, columns);
  stream.copy(matrix, host);
  stream.synchronize();
  std::vector values(rows, std::vector<double>(columns));
  for (int64_t row = 0; row < rows; ++row)
    io::detail::convertElements(host.view().select(0, row),
                                View::of(values[row]));
  return values;
}

} // namespace

Step plan(const Reference &stage, io::RecordingInfo &info) {
  if (stage.byShank && !stage.groups.empty())
    reject("give 'groups' or 'by_shank', but not both");
  if (stage.byShank && info.shanks.empty())
    reject("its input does not give shanks; give a 'probe' file");
  std::vector<int64_t> groups = stage.byShank ? info.shanks : stage.groups;
  if (!groups.empty() && std::ssize(groups) != info.channels)
    reject("it has {} labels of groups for {} channels", groups.size(),
           info.channels);
  if (info.channels == 1)
    reject("one channel less its own reference is zero");
  if (std::optional<size_t> lone = signal::detail::findLoneChannel(groups))
    reject("channel {} of its input is alone in its {}, and one channel less "
           "its own reference is zero; leave it out, or give other 'groups'",
           *lone, stage.byShank ? "shank" : "group");
  return {[statistic = stage.statistic, groups](const Context &context) {
    auto referencer = std::make_shared<signal::Referencer>(
        context.stream,
        signal::ReferenceOptions{.statistic = statistic, .groups = groups});
    return mapBlocks([referencer, &stream = context.stream](const Block &x) {
      Block y = Block::like(stream, x, x.samples());
      referencer->apply(x, y);
      return y;
    });
  }};
}

Step plan(const Matrix &stage, io::RecordingInfo &info) {
  int64_t inputs = info.channels, outputs = std::ssize(stage.weights);
  if (outputs == 0)
    reject("it needs at least one row of weights");
  auto transposed = std::make_shared<std::vector<double>>(inputs * outputs);
  for (int64_t output = 0; output < outputs; ++output) {
    const std::vector<double> &row = stage.weights[output];
    if (std::ssize(row) != inputs)
      reject("a row has {} weights, but its input has {} channels", row.size(),
             inputs);
    requireFinite("weights", row);
    for (int64_t input = 0; input < inputs; ++input)
      (*transposed)[input * outputs + output] = row[input];
  }

  // A square matrix, as in whitening, is taken to leave channels in place.
  if (outputs != inputs)
    info = {.samples = info.samples,
            .channels = outputs,
            .rate = info.rate,
            .type = info.type,
            .unit = info.unit,
            .files = info.files};
  if (info.unit == "uV")
    info.unit.clear();
  return {[=](const Context &context) {
    return mapBlocks([weights = upload(context, *transposed, {inputs, outputs}),
                      outputs, &stream = context.stream](const Block &x) {
      Block y(stream, x.view().type(), x.samples(), outputs);
      linalg::matmul(stream, x, *weights, y);
      return y;
    });
  }};
}

Step plan(const Whiten &stage, io::RecordingInfo &info) {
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

Matrix fitWhitening(const Whiten &stage, const io::RecordingInfo &info,
                    Stream &stream, const Sampler &sample) {
  int64_t needed = std::min(stage.neighbors.value_or(INT64_MAX), info.channels);
  std::vector<Range> windows = spreadWindows(stage, info.samples);
  int64_t count = std::ssize(windows) * (windows[0].end - windows[0].begin);
  if (count <= needed)
    reject("whitening {} channels needs more than {} samples", needed, count);

  linalg::CovarianceAccumulator sums(stream, info.type, info.channels);
  for (Range window : windows)
    sample(window, [&](const Block &block) { sums.add(block); });
  Array covariance = sums.covariance();
  linalg::WhiteningOptions options{stage.epsilon};
  Array weights =
      stage.neighbors
          ? linalg::localWhitening(
                stream, covariance,
                linalg::nearestChannels(positionsOf(info), needed), options)
          : linalg::whitening(stream, covariance, options);
  return {download(stream, weights)};
}

} // namespace dspk::pipeline::detail
