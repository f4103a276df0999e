#include "lib/pipeline/Intake.h"

#include "channels.dspk.h"
#include "lib/io/Elements.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

#include <cfloat>
#include <cmath>
#include <numeric>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;
using io::detail::visitReals;
using enum ElementType;

double largestOf(ElementType type) { return type == F32 ? FLT_MAX : DBL_MAX; }

std::vector<int64_t> chooseChannels(const Pipeline &pipeline,
                                    const io::RecordingInfo &input) {
  if (input.shape && input.shape->size() > 2)
    reject("a pipeline takes [samples, channels], but the input has shape {}",
           toString(*input.shape));
  if (columnsOf(input) > INT32_MAX)
    reject("a pipeline cannot take {} channels", input.channels);
  std::vector channels =
      pipeline.channels.empty() ? input.signalChannels() : pipeline.channels;
  if (channels.empty())
    reject("the input has no signal channels");
  for (int64_t channel : channels)
    if (channel < 0 || channel >= input.channels)
      reject("the pipeline takes channel {}, but the input has only 0 to {}",
             channel, input.channels - 1);
  return channels;
}

Scaling chooseScaling(const Pipeline &pipeline, const io::RecordingInfo &input,
                      std::span<const int64_t> channels) {
  Scaling scaling;
  int64_t parts = partsOf(input.type);
  for (int64_t channel : channels) {
    auto entry = [&](const std::vector<double> &list, double otherwise) {
      return pipeline.applyGains && !list.empty() ? list[channel] : otherwise;
    };
    for (int64_t part = 0; part < parts; ++part) {
      scaling.columns.push_back(channel * parts + part);
      scaling.gains.push_back(entry(input.gains, 1));
      scaling.offsets.push_back(part == 0 ? entry(input.offsets, 0) : 0);
    }
  }
  return scaling;
}

ElementType chooseUploadType(ElementType stored, ElementType working) {
  if (stored == U16 || stored == F32)
    return stored;
  return sizeOf(stored) <= 2 ? I16 : working;
}

/// Whether a constant that is added to a channel changes nothing.
bool ignoresLevels(const Pipeline &pipeline) {
  const auto *filter = pipeline.stages.empty()
                           ? nullptr
                           : std::get_if<Filter>(&pipeline.stages[0]);
  return filter && filter->phase != Phase::Causal &&
         (filter->band == signal::BandType::HighPass ||
          filter->band == signal::BandType::BandPass);
}

/// The difference is exact until it is rounded to a Real.
template <typename Real, typename Integer>
void subtractLevels(std::span<Integer> values, std::span<const Integer> levels,
                    Real *rest) {
  for (auto value = values.begin(); value != values.end();)
    for (Integer level : levels) {
      auto distance =
          static_cast<Real>(static_cast<uint64_t>(std::max(*value, level)) -
                            static_cast<uint64_t>(std::min(*value, level)));
      *rest++ = *value++ < level ? -distance : distance;
    }
}

} // namespace

std::function<Block(const View &)>
Scaling::start(const Context &context) const {
  int64_t channels = std::ssize(columns);
  return [columns = std::make_shared<Array>(dspk::detail::upload(
              context.stream,
              std::vector<int32_t>(columns.begin(), columns.end()))),
          gains = upload(context, gains, {channels}),
          offsets = upload(context, offsets, {channels}), channels,
          type = context.type, &stream = context.stream](const View &stored) {
    Block block(stream, type, stored.shape()[0], channels);
    kernels::scaleChannels(stream, stored, *columns, *gains, *offsets, block);
    return block;
  };
}

Scaling Scaling::alike(int64_t count, double gain, double offset) {
  Scaling all{std::vector<int64_t>(count), std::vector(count, gain),
              std::vector(count, offset)};
  std::iota(all.columns.begin(), all.columns.end(), 0);
  return all;
}

Step Scaling::asStep() const {
  return {
      [*this](const Context &context) { return mapBlocks(start(context)); }};
}

Step stepFor(const Scale &stage, io::RecordingInfo &info) {
  requireFinite("factor", {&stage.factor, 1});
  // Louder audio is still audio.
  if (info.unit == "uV")
    info.unit.clear();
  return Scaling::alike(columnsOf(info), stage.factor, 0).asStep();
}

Intake::Intake(const Pipeline &pipeline, const io::RecordingInfo &input,
               ElementType working, ElementType result)
    : sampleType(input.type), channels(chooseChannels(pipeline, input)),
      storedColumns(columnsOf(input)), storedType(partType(input.type)),
      uploadType(chooseUploadType(storedType, working)),
      scaling(chooseScaling(pipeline, input, channels)),
      dropsLevels(isInteger(storedType) && !isInteger(uploadType) &&
                  ignoresLevels(pipeline)),
      resultType(result),
      allowsGaps(!pipeline.stages.empty() &&
                 std::holds_alternative<Bridge>(pipeline.stages[0])),
      safeSize(largestOf(storedType == F32 ? F32 : result)) {
  if (dropsLevels)
    std::ranges::fill(scaling.offsets, 0);
  for (size_t c = 0; c < scaling.columns.size(); ++c)
    safeSize =
        std::min(safeSize, (largestOf(result) - std::abs(scaling.offsets[c])) /
                               std::abs(scaling.gains[c]));
}

bool Intake::acceptsAll() const {
  return isInteger(storedType) && std::exp2(8 * sizeOf(storedType)) <= safeSize;
}

bool Intake::acceptsAllOf(const View &stored) const {
  bool accepts = false;
  visitReals(stored, [&]<typename T>(std::span<T> values) {
    using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
    // Without a branch, so that it runs on vectors. NaN is within no size.
    auto size = static_cast<Real>(safeSize);
    int within = 1;
    for (T value : values)
      within &= std::abs(static_cast<Real>(value)) <= size;
    accepts = within;
  });
  return accepts;
}

void Intake::checkSample(double stored, int64_t sample, size_t column) const {
  auto refuse = [&](std::string_view why) {
    throw BadSample(fmt::format("sample {} of channel {} of the input is {}",
                                sample, channels[column / partsOf(sampleType)],
                                why));
  };
  double value = stored * scaling.gains[column] + scaling.offsets[column];
  if (!std::isfinite(stored)) {
    if (!allowsGaps)
      refuse(fmt::format("{}; to fill such gaps, begin the pipeline with the "
                         "stage 'bridge' (--bridge)",
                         std::isnan(stored) ? "NaN" : "infinite"));
  } else if (std::max(std::abs(stored), std::abs(value)) >
             largestOf(resultType)) {
    refuse(fmt::format("{:g}, or {:g} once it is scaled, and so beyond the "
                       "range of {}{}",
                       stored, value, io::dtypeName(resultType),
                       resultType == F32 ? "; compute in float64" : ""));
  }
}

void Intake::check(const View &stored, int64_t first) const {
  if (acceptsAll() || acceptsAllOf(stored))
    return;
  visitReals(stored, [&]<typename T>(std::span<T> values) {
    for (int64_t row = 0; row < stored.shape()[0]; ++row)
      for (size_t c = 0; c < scaling.columns.size(); ++c) {
        auto value = static_cast<double>(
            values[row * storedColumns + scaling.columns[c]]);
        if (!(std::abs(value) <= safeSize))
          checkSample(value, first + row, c);
      }
  });
}

void Intake::convert(const View &stored, const View &levels,
                     const View &upload) const {
  // After check(), only columns that are left out can be out of range.
  if (!dropsLevels) {
    io::detail::convertElements(stored, upload);
    return;
  }
  visitReals(stored, [&]<typename T>(std::span<T> values) {
    if constexpr (std::is_integral_v<T> && sizeof(T) > 2) {
      std::span row(levels.data<const T>(), storedColumns);
      if (uploadType == F32)
        subtractLevels(values, row, upload.data<float>());
      else
        subtractLevels(values, row, upload.data<double>());
    }
  });
}

void Intake::read(const io::Reader &input, int64_t first, const View &levels,
                  const View &upload) const {
  if (uploadType == storedType) {
    input.read(first, asSamples(upload, sampleType));
    return check(upload, first);
  }
  Array stored = input.read(first, upload.shape()[0]);
  check(asColumns(stored), first);
  convert(asColumns(stored), levels, upload);
}

} // namespace dspk::pipeline::detail
