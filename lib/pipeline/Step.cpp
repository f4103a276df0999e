#include "lib/pipeline/Step.h"

#include "lib/io/Elements.h"
#include "lib/pipeline/Checkpoints.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;

class MapOperator : public Operator {
public:
  explicit MapOperator(std::function<Block(const Block &)> map)
      : map(std::move(map)) {}

  void push(const Block &block, const Emit &emit) override { emit(map(block)); }

private:
  std::function<Block(const Block &)> map;
};

} // namespace

Block Block::join(Stream &stream, std::span<const View> parts) {
  int64_t samples = 0;
  for (const View &part : parts)
    samples += part.shape()[0];
  Block joined = like(stream, parts.back(), samples);
  int64_t end = 0;
  for (const View &part : parts)
    if (int64_t count = part.shape()[0]) {
      end += count;
      stream.copy(part, joined.slice(end - count, end));
    }
  return joined;
}

Range Step::inputsFor(Range outputs, int64_t length) const {
  if (checkpoints)
    return checkpoints->inputsFor(outputs);
  auto [begin, end] = resampling
                          ? resampling->inputsFor(outputs)
                          : Range{outputs.begin - before, outputs.end + after};
  return {std::max<int64_t>(begin, 0), std::min(end, length)};
}

Range Step::reachOf(Range outputs, int64_t length) const {
  return checkpoints ? checkpoints->reachOf(outputs)
                     : inputsFor(outputs, length);
}

std::unique_ptr<Operator> mapBlocks(std::function<Block(const Block &)> map) {
  return std::make_unique<MapOperator>(std::move(map));
}

std::shared_ptr<const Array> upload(const Context &context,
                                    std::span<const double> values,
                                    const Dims &shape) {
  return std::make_shared<Array>(
      dspk::detail::uploadReals(context.stream, values, context.type, shape));
}

Array toHost(Stream &stream, const View &matrix) {
  Array host = io::detail::hostMatrix(matrix.type(), matrix.shape()[0],
                                      matrix.shape()[1]);
  stream.copy(matrix, host);
  stream.synchronize();
  return host;
}

std::vector<signal::Section> sectionsOf(const Filter &stage, double rate) {
  signal::Band band{stage.band, stage.edges, rate};
  if (stage.family == Family::Butterworth)
    return signal::butter(stage.order, band);
  if (stage.family == Family::Bessel)
    return signal::bessel(stage.order, band);
  return signal::cheby1(stage.order, stage.ripple, band);
}

std::vector<signal::Section> sectionsOf(const Notch &stage, double rate) {
  return {signal::iirNotch(stage.frequency, stage.quality, rate)};
}

double rateOf(const io::RecordingInfo &info) {
  if (!info.rate)
    reject("it needs the input's sampling rate; give 'rate'");
  return *info.rate;
}

void requireFinite(std::string_view name, std::span<const double> values) {
  for (double value : values)
    if (!std::isfinite(value))
      reject("'{}' holds {}", name, value);
}

} // namespace dspk::pipeline::detail
