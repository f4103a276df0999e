#include "lib/pipeline/Chain.h"

#include "channels.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <numeric>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;
using enum ElementType;

/// The entries of a list that is empty or has one for each channel.
template <typename T>
std::vector<T> pick(const std::vector<T> &list,
                    std::span<const int64_t> channels) {
  std::vector<T> picked;
  if (!list.empty())
    for (int64_t channel : channels)
      picked.push_back(list[channel]);
  return picked;
}

std::vector<int64_t> chooseChannels(const Pipeline &pipeline,
                                    const io::RecordingInfo &input) {
  if (input.shape && input.shape->size() > 2)
    reject("a pipeline takes [samples, channels], but the input has shape {}",
           toString(*input.shape));
  if (input.channels > INT32_MAX)
    reject("a pipeline cannot take {} channels", input.channels);
  std::vector<int64_t> channels =
      pipeline.channels.empty() ? input.signalChannels() : pipeline.channels;
  if (channels.empty())
    reject("the input has no signal channels");
  for (int64_t channel : channels)
    if (channel < 0 || channel >= input.channels)
      reject("the pipeline takes channel {}, but the input has only 0 to {}",
             channel, input.channels - 1);
  return channels;
}

ElementType chooseType(const Pipeline &pipeline, ElementType stored) {
  if (isComplex(stored))
    dspk::detail::fail(ErrorCode::Unsupported,
                       "a pipeline takes real samples, not {}",
                       io::dtypeName(stored));
  ElementType type = pipeline.type.value_or(sizeOf(stored) == 8 ? F64 : F32);
  if (type != F32 && type != F64)
    reject("a pipeline computes in float32 or float64, not {}",
           io::dtypeName(type));
  return type;
}

std::function<Block(const View &)> startIntake(const Context &context,
                                               const Intake &intake) {
  int64_t channels = std::ssize(intake.columns);
  return [columns = std::make_shared<Array>(
              Array::copyOf(context.stream, View::of(intake.columns))),
          gains = upload(context, intake.gains, {channels}),
          offsets = upload(context, intake.offsets, {channels}), channels,
          type = context.type, &stream = context.stream](const View &stored) {
    Block block(stream, type, stored.shape()[0], channels);
    kernels::scaleChannels(stream, stored, *columns, *gains, *offsets, block);
    return block;
  };
}

} // namespace

Step plan(const Scale &stage, io::RecordingInfo &info) {
  requireFinite("factor", {&stage.factor, 1});
  Intake all{std::vector<int32_t>(info.channels),
             std::vector(info.channels, stage.factor),
             std::vector(info.channels, 0.0)};
  std::iota(all.columns.begin(), all.columns.end(), 0);
  // Louder audio is still audio.
  if (info.unit == "uV")
    info.unit.clear();
  return {[all](const Context &context) {
    return mapBlocks(startIntake(context, all));
  }};
}

Chain::Chain(const Pipeline &pipeline, const io::RecordingInfo &input)
    : storedChannels(input.channels), storedType(input.type) {
  input.check();
  std::vector<int64_t> channels = chooseChannels(pipeline, input);
  ElementType type = chooseType(pipeline, storedType);
  uploadType = storedType == U16 ? U16 : sizeOf(storedType) <= 2 ? I16 : type;

  intake.columns.assign(channels.begin(), channels.end());
  if (pipeline.applyGains) {
    intake.gains = pick(input.gains, channels);
    intake.offsets = pick(input.offsets, channels);
  }
  intake.gains.resize(channels.size(), 1);
  intake.offsets.resize(channels.size(), 0);

  output = {.samples = input.samples,
            .channels = std::ssize(channels),
            .rate = input.rate,
            .type = type,
            .names = pick(input.names, channels),
            .unit = pipeline.applyGains ? input.unit : "",
            .positions = pick(input.positions, channels),
            .shanks = pick(input.shanks, channels),
            .delays = pick(input.delays, channels),
            .files = input.files};
  widestBytes = std::max(storedChannels * sizeOf(storedType),
                         output.channels * sizeOf(type));
  double growth = 1;
  for (const Stage &stage : pipeline.stages) {
    lengths.push_back(output.samples);
    try {
      steps.push_back(std::visit(
          [&](const auto &each) { return plan(each, output); }, stage));
    } catch (const Error &error) {
      dspk::detail::fail(error.code(), "stage {} ({}): {}", steps.size() + 1,
                         nameOf(stage), error.what());
    }
    if (const auto &filter = steps.back().resampling)
      growth *= static_cast<double>(filter->up) / filter->down;
    widestBytes =
        std::max(widestBytes, growth * output.channels * sizeOf(type));
  }
  if (input.shape && input.shape->size() == 1 && output.channels == 1)
    output.shape = {output.samples};
}

Run::Run(const Chain &chain, Stream &stream, std::optional<Range> outputs,
         Emit emit)
    : links(chain.steps.size()), needed(outputs.value_or(Range{0, INT64_MAX})),
      emit(std::move(emit)) {
  ElementType type = chain.output.type;
  for (size_t index = links.size(); index-- > 0;) {
    const Step &step = chain.steps[index];
    Link &link = links[index];
    link.wanted = needed;
    if (outputs)
      needed = step.inputsFor(needed, chain.lengths[index]);
    link.position = step.resampling ? link.wanted.begin : needed.begin;
    link.stage =
        step.start({stream, type, needed.begin, link.position, !outputs});
  }
  intake =
      startIntake({stream, type, needed.begin, needed.begin}, chain.intake);
}

void Run::feed(size_t index, const Block &block) {
  if (index == links.size())
    return emit(block);
  links[index].started = true;
  links[index].stage->push(block, outletOf(index));
}

Emit Run::outletOf(size_t index) {
  return [this, index](const Block &block) {
    Link &link = links[index];
    int64_t first = link.position;
    link.position += block.samples();
    int64_t begin = std::max(first, link.wanted.begin);
    int64_t end = std::min(link.position, link.wanted.end);
    if (begin < end)
      feed(index + 1, block.slice(begin - first, end - first));
  };
}

void Run::push(const View &stored) {
  if (!stored.empty())
    feed(0, intake(stored));
}

void Run::finish() {
  for (size_t index = 0; index < links.size(); ++index)
    if (links[index].started)
      links[index].stage->finish(outletOf(index));
}

} // namespace dspk::pipeline::detail
