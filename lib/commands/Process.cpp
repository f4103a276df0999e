#include "lib/commands/Process.h"

#include "lib/commands/Plot.h"
#include "lib/commands/Progress.h"
#include "lib/io/Companion.h"
#include "lib/io/Formats.h"
#include "lib/io/OutputFile.h"
#include "lib/io/Support.h"
#include "lib/io/Writing.h"
#include "lib/pipeline/Chain.h"
#include "runtime/support/Environment.h"

#include <cmath>
#include <list>
#include <utility>

namespace dspk::cli {
namespace {

using namespace pipeline;
using dspk::detail::parseNumber;
using dspk::detail::reject;
using io::detail::split;
using pipeline::detail::Chain;

std::vector<int64_t> parseSelection(std::string_view text, int64_t channels) {
  std::vector<int64_t> list;
  for (std::string_view range : split(text, ",")) {
    size_t dash = range.find('-');
    std::optional first = parseNumber<int64_t>(range.substr(0, dash));
    std::optional last = parseNumber<int64_t>(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= channels)
      reject("--select takes channels from 0 to {}, as in 0-3,7, not '{}'",
             channels - 1, range);
    for (int64_t channel = *first; channel <= *last; ++channel)
      list.push_back(channel);
  }
  return list;
}

template <typename... Kinds>
bool hasStage(const Pipeline &pipeline) {
  return std::ranges::any_of(pipeline.stages, [](const Stage &stage) {
    return (std::holds_alternative<Kinds>(stage) || ...);
  });
}

Pipeline buildPipeline(const ProcessOptions &options,
                       const io::RecordingInfo &input) {
  Pipeline pipeline;
  for (const auto &[flag, value] : options.stages)
    pipeline.stages.push_back(parseStage(flag, value, options));
  auto require = [](bool given, std::string_view name, bool applies,
                    std::string_view stage) {
    if (given && !applies)
      reject("{} needs {} on the command line", name, stage);
  };
  require(options.order.has_value(), "--order", hasStage<Filter>(pipeline),
          "a Butterworth filter");
  require(options.causal, "--causal", hasStage<Filter, Notch, Fir>(pipeline),
          "a filter");
  require(options.byShank, "--by-shank", hasStage<Reference>(pipeline),
          "--reference");
  require(options.neighbors.has_value(), "--neighbors",
          hasStage<Whiten>(pipeline), "--whiten");

  if (!options.pipelineFile.empty()) {
    // A factor may follow, to suit the output's type.
    for (const auto &[flag, value] : options.stages)
      if (flag != "--multiply")
        reject("give --pipeline or stages such as {}, but not both", flag);
    std::vector<Stage> factors = std::move(pipeline.stages);
    pipeline = Pipeline::load(options.pipelineFile);
    pipeline.stages.insert(pipeline.stages.end(), factors.begin(),
                           factors.end());
  }
  if (!options.select.empty())
    pipeline.channels = parseSelection(options.select, input.channels);
  pipeline.applyGains = options.scale.value_or(pipeline.applyGains);
  if (options.precision)
    pipeline.type = options.precision;
  return pipeline;
}

void checkNothingIsOverwritten(const ProcessOptions &options,
                               std::vector<std::filesystem::path> taken) {
  taken.emplace_back(options.pipelineFile);
  for (const auto &[flag, value] : options.stages)
    if (flag == "--fir" || flag == "--matrix")
      taken.emplace_back(value);
  for (const std::string &output :
       {options.output.path,
        io::detail::companionOf(options.output.path).string(), options.plot,
        options.savedPipeline}) {
    for (const std::filesystem::path &other : taken)
      if (!output.empty() && !other.empty() &&
          io::detail::isSameFile(output, other))
        reject("the output '{}' would overwrite '{}'", output, other.string());
    taken.emplace_back(output);
  }
}

std::vector<int64_t> channelsOf(const Pipeline &pipeline,
                                const io::RecordingInfo &source) {
  return Chain(pipeline, source).intake.channels;
}

/// What a fitted pipeline's `result` stands for, in the unit of its `source`.
/// The gains undo the size of its factors, unless those are to make audio
/// `louder`; an inversion stays.
io::detail::Calibration calibrate(Pipeline pipeline,
                                  const io::RecordingInfo &source,
                                  io::RecordingInfo result, bool louder) {
  double factor = 1;
  std::erase_if(pipeline.stages, [&](const Stage &stage) {
    if (const auto *real = std::get_if<ToReal>(&stage);
        real && real->part == Part::Power)
      factor *= factor;
    const auto *scale = std::get_if<Scale>(&stage);
    factor *= scale ? std::abs(scale->factor) : 1;
    return scale != nullptr;
  });
  bool isScaled = std::exchange(pipeline.applyGains, true);
  Chain plain(pipeline, source);
  std::vector<double> gains;
  for (int64_t channel : plain.intake.channels)
    gains.push_back(source.gains.empty() ? 1 : source.gains[channel]);

  std::vector<double> steps;
  if (isInteger(source.type) &&
      !hasStage<Matrix, Sos, Fir, ToComplex, ToReal>(pipeline))
    for (double gain : gains)
      steps.push_back(factor * (isScaled ? std::abs(gain) : 1));

  // Left out, gains still hold unless they differ among channels that are
  // mixed. Offsets do not pass through filters as they are.
  bool keepsGains = !isScaled && !source.gains.empty() &&
                    !hasStage<Matrix, ToComplex, ToReal>(pipeline) &&
                    std::ranges::all_of(source.offsets, std::logical_not()) &&
                    (!hasStage<Reference>(pipeline) ||
                     std::ranges::count(gains, gains[0]) == result.channels);
  bool undoes = !louder && factor != 1 && std::isnormal(factor);
  if (keepsGains)
    result.gains = gains;
  else if (undoes)
    result.gains.assign(result.channels, 1);
  for (double &gain : result.gains)
    gain /= undoes ? factor : 1;
  if (keepsGains || (isScaled && undoes))
    result.unit = plain.output.unit;
  return {std::move(result), std::move(steps)};
}

/// A plot shows the parts of a complex channel as two.
std::shared_ptr<io::Reader>
applyForPlot(Pipeline pipeline, const std::shared_ptr<io::Reader> &input,
             const RunOptions &run) {
  if (isComplex(Chain(pipeline, input->info()).output.type))
    pipeline.stages.emplace_back(ToReal{Part::Both});
  return pipeline::apply(pipeline, input, run);
}

void describeInput(const Pipeline &pipeline, const io::RecordingInfo &info,
                   const ProcessOptions &options) {
  if (info.format == "npy" && info.channels > info.samples &&
      options.input.open.axis == 0)
    warn(fmt::format("the input is taken as {} samples of {} channels; if it "
                     "is the other way round, give --axis 1",
                     info.samples, info.channels));
  int64_t others = info.channels - std::ssize(channelsOf(pipeline, info));
  if (others > 0 && pipeline.channels.empty() && !options.output.quiet)
    fmt::print("leaving out {} sync or auxiliary channel{}\n", others,
               others == 1 ? "" : "s");
}

} // namespace

void processFile(const ProcessOptions &options) {
  auto input = io::open(options.input.path, options.input.open);
  checkNothingIsOverwritten(options, input->info().files);
  Pipeline pipeline = buildPipeline(options, input->info());
  describeInput(pipeline, input->info(), options);

  RunOptions run{Device::open(options.device), options.window};
  pipeline = fit(std::move(pipeline), *input, run);
  auto result = pipeline::apply(pipeline, input, run);
  io::ConvertOptions part = selectPart(result->info(), options.output);
  // Only audio fills an integer's range; counts and microvolts keep their
  // values.
  const io::RecordingInfo &source = input->info();
  bool isAudio = source.unit == io::detail::kFullScale
                     ? pipeline.applyGains || !isInteger(source.type)
                     : source.unit.empty() && !isInteger(source.type);
  if (!isAudio)
    part.scale = false;
  bool louder =
      source.unit == io::detail::kFullScale ||
      (isAudio && io::detail::extensionOf(options.output.path) == ".wav");

  // These are made first, so that they cannot fail once the output is in place.
  std::list<io::detail::OutputFile> extras;
  if (!options.savedPipeline.empty())
    extras.emplace_back(options.savedPipeline).write(pipeline.toJson());
  if (!options.plot.empty()) {
    Pipeline plain = unprocessed(pipeline);
    plain.channels = channelsOf(pipeline, source);
    double samples = result->info().samples;
    double middle = part.first + part.count.value_or(samples) / 2.0;
    std::string image = plot(
        *applyForPlot(plain, input, run), *applyForPlot(pipeline, input, run),
        middle / samples, io::detail::extensionOf(options.plot));
    extras.emplace_back(options.plot).write(image);
  }
  for (io::detail::OutputFile &file : extras)
    file.flush();
  writeRecording(*result, calibrate(pipeline, source, result->info(), louder),
                 options.output, part);
  for (io::detail::OutputFile &file : extras)
    file.commit();
}

} // namespace dspk::cli
