#include "lib/fft/Framer.h"

#include "dspk/Reduce.h"
#include "dspk/Smoothing.h"
#include "frames.dspk.h"
#include "lib/fft/Transform.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <numeric>

namespace dspk {

using namespace fft::detail;
using signal::Detrend;
using signal::Framing;

/// Keeps the sums of lengths from overflowing.
static constexpr int64_t kFarthest = int64_t{1} << 48;
/// One team finds the mean of a frame up to this long. Longer ones would round
/// too much, and be too few to fill a GPU.
static constexpr int64_t kLongestLevelled = 1 << 14;
/// The last kernel adds up so many partial sums itself. More save a launch, but
/// are added one after another.
static constexpr int64_t kFewSums = 64;
/// The most that the squares of a window for power add up to. Less lets the
/// sums of more frames of huge samples fit, and tiny samples underflow sooner.
static constexpr double kWindowEnergy = 1.0 / 256;

static void checkFraming(const Framing &framing) {
  if (framing.window.empty())
    reject("the frames' window is empty");
  if (framing.hop < 1 || framing.hop > kFarthest)
    reject("frames cannot lie {} samples apart", framing.hop);
  if (lengthOf(framing) < std::ssize(framing.window) ||
      lengthOf(framing) > kFarthest)
    reject("frames of {} samples cannot have transforms of {}",
           framing.window.size(), lengthOf(framing));
  for (int64_t zeros : {framing.before, framing.after})
    if (zeros < 0 || zeros > kFarthest)
      reject("a signal cannot be extended by {} zeros", zeros);
  if (framing.extended < 0 ||
      framing.extended > std::min(framing.before, framing.after))
    reject("the extension has {} samples, but must lie within the {} before "
           "the signal and the {} after it",
           framing.extended, framing.before, framing.after);
  if (framing.detrend < Detrend::None || framing.detrend > Detrend::Linear)
    reject("{} is not a way to detrend", static_cast<int>(framing.detrend));
}

/// Whether a frame's trend can be taken off as it is loaded. What a line leaves
/// of a drift is too small for that, so detrend() finds it in double precision.
static bool detrendsOnLoad(const Framing &framing) {
  return framing.detrend == Detrend::Constant &&
         std::ssize(framing.window) <= kLongestLevelled;
}

int64_t Framing::countFrames(int64_t samples) const {
  checkFraming(*this);
  int64_t spare = before + samples + after - std::ssize(window);
  return spare < 0 ? 0 : spare / hop + 1;
}

int64_t Framing::countBins(ElementType type) const {
  checkFraming(*this);
  return twoSided || isComplex(type) ? lengthOf(*this)
                                     : lengthOf(*this) / 2 + 1;
}

FrameWindow::FrameWindow(Device device, ElementType type,
                         const Framing &framing, BinUse use) {
  TableKey key = {use == BinUse::Power ? "power window" : "window",
                  realType(type),
                  {std::ssize(framing.window), framing.windowNumber}};
  if (framing.windowNumber == 0)
    key.values = framing.window;
  tables = findTables(device, key, [&](Stream &stream) {
    std::vector<double> w = framing.window;
    double energy = std::inner_product(w.begin(), w.end(), w.begin(), 0.0);
    if (use == BinUse::Power && std::isnormal(energy)) {
      // Vulkan may flush subnormal squares, so it has no room to give away.
      double wanted = device.info().driver == "vulkan" ? 4 : kWindowEnergy;
      double gain = std::ldexp(1.0, std::ilogb(std::sqrt(wanted / energy)));
      for (double &weight : w)
        weight *= gain;
    }
    Tables made{
        .sums = {std::accumulate(w.begin(), w.end(), 0.0),
                 std::inner_product(w.begin(), w.end(), w.begin(), 0.0)}};
    made.arrays.push_back(uploadReals(stream, w, key.type, {std::ssize(w)}));
    return made;
  });
}

double FrameWindow::scaleOfPower(std::string_view call, double rate,
                                 signal::Scaling scaling) const {
  if (!(rate > 0) || std::isinf(rate))
    reject("{}: the sampling rate is {}, but must be positive and finite", call,
           rate);
  switch (scaling) {
  case signal::Scaling::Density:
    return 1 / rate / tables->sums[1];
  case signal::Scaling::Spectrum:
    return std::pow(tables->sums[0], -2);
  }
  reject("{}: {} is not a scaling", call, static_cast<int>(scaling));
}

Framer::Framer(Stream &stream, const View &x, const Framing &framing,
               ElementType precision, int64_t count, BinUse use)
    : stream(stream), framing(framing), type(sampleType(x, precision)),
      count(count), bins(framing.countBins(type)),
      taper(stream.device(), type, framing, use), signals(x.transpose()),
      before(framing.before) {
  if (int64_t edge = framing.extended;
      edge > 0 && framing.extension != signal::Extension::Zero && !x.empty()) {
    int64_t samples = x.shape()[0];
    extended = Array(stream, type, {x.shape()[1], samples + 2 * edge});
    View all = extended.view().transpose(),
         middle = all.slice(0, edge, edge + samples);
    arrange(stream, x, middle);
    Array ends = signal::detail::extend(stream, middle, framing.extension,
                                        {-edge, edge, 2, samples + edge});
    arrange(stream, ends,
            reinterpret(all, type, ends.view().shape(),
                        {samples + edge, 1, all.strides()[1]}));
    signals = extended;
    before -= edge;
  }

  int64_t length = lengthOf(framing);
  tiles = SpectrumTiles::choose(stream.device(), type, length,
                                std::max<int64_t>(count, 1));
  bool readsInPlace =
      tiles && (framing.detrend == Detrend::None || detrendsOnLoad(framing));
  frameBytes = bytesOf(type, readsInPlace ? std::max(length, framing.hop)
                                          : std::max(3 * length, framing.hop));
  int64_t unit = tiles ? kWide : 1;
  int64_t most = std::max<int64_t>(workspaceBytes(stream.device()) /
                                       frameBytes / fewestRows(signals) / unit,
                                   1);
  int64_t units = std::max<int64_t>(ceilDiv(count, unit), 1);
  framesPerBatch = ceilDiv(units, ceilDiv(units, most)) * unit;
}

void Framer::forEach(const std::function<void(const Batch &)> &work) const {
  int64_t frames = std::min(framesPerBatch, count);
  int64_t unit =
      !tiles && kWide * frames * frameBytes <= workspaceBytes(stream.device())
          ? kWide
          : fewestRows(signals);
  forEachBatch(stream.device(), signals.shape()[0], unit, frames * frameBytes,
               [&](int64_t begin, int64_t end) {
                 for (int64_t first = 0; first < count; first += frames)
                   work({first / frames, begin, end - begin, first,
                         std::min(frames, count - first)});
               });
}

Framer::Input Framer::locate(const Batch &batch) const {
  int64_t width = std::ssize(framing.window),
          first = batch.frame * framing.hop - before;
  int64_t begin = std::clamp<int64_t>(first, 0, signals.shape()[1]);
  int64_t end = std::clamp<int64_t>(
      first + (batch.frames - 1) * framing.hop + width, 0, signals.shape()[1]);
  Input input{{stream,
               signals.slice(0, batch.channel, batch.channel + batch.channels)
                   .slice(1, begin, end),
               type}};
  input.frames = {{input.samples, first - begin, framing.hop, width}};
  return input;
}

void Framer::writeFrames(const Batch &batch, const View &frames) const {
  cutFrames(stream, locate(batch).frames, frames);
}

Framer::Input Framer::read(const Batch &batch) const {
  Input input = locate(batch);
  input.frames.window = taper.weights();
  int64_t width = std::ssize(framing.window);
  Frames &frames = input.frames.frames;
  if (framing.detrend == Detrend::None)
    return input;

  if (detrendsOnLoad(framing)) {
    input.trends = Array(stream, type, {batch.channels, 2, batch.frames});
    kernels::findLevels(stream, frames.signals, input.trends, frames.first,
                        frames.hop, width);
    input.frames.levels = input.trends;
    return input;
  }
  Array cut;
  Dims shape = {batch.channels * batch.frames, width};
  View rows = frames.signals;
  if (rows.shape() != shape || frames.first != 0) {
    cut = Array(stream, type, {batch.channels, batch.frames, width});
    cutFrames(stream, {frames}, cut);
    rows = cut.view().reshape(shape);
  }
  input.trends = Array(stream, type, shape);
  signal::detrend(stream, rows, input.trends,
                  {1, framing.detrend == Detrend::Linear
                          ? signal::Trend::Linear
                          : signal::Trend::Constant});
  frames = {input.trends.view().reshape({batch.channels, batch.frames * width}),
            0, width, width};
  return input;
}

void Framer::writeBins(const Batch &batch, const View &spectra) const {
  Input input = read(batch);
  if (tiles)
    return tiles->writeBins(stream, input.frames, spectra, Direction::Forward,
                            1);
  Array frames(stream, type, {batch.channels, batch.frames, lengthOf(framing)});
  cutFrames(stream, input.frames, frames);
  alongAxis(stream, frames, spectra, 2, [&](const View &x, const View &y) {
    transform(stream, x, y, lengthOf(framing));
  });
}

Array Framer::findBins(const Batch &batch) const {
  Array spectra(stream, complexType(type),
                {batch.channels, batch.frames, bins});
  writeBins(batch, spectra);
  return spectra;
}

void Framer::writePower(const Batch &batch, const View &power,
                        double scale) const {
  if (tiles)
    tiles->writePower(stream, read(batch).frames, power, countMirrored(),
                      scale);
  else
    kernels::binPower(stream, findBins(batch), power, countMirrored(), scale);
}

void Framer::sumPower(const Batch &batch, const View &total,
                      double scale) const {
  if (batch.frames == 1)
    return writePower(batch, total.insertAxis(1), scale);
  Array sums;
  int64_t mirrored = countMirrored();
  if (tiles) {
    double factor = 1;
    std::tie(sums, factor) =
        tiles->sumPower(stream, read(batch).frames, batch.frames, bins);
    scale *= factor;
  } else {
    sums =
        Array(stream, realType(type), {batch.frames, batch.channels, bins, 1});
    kernels::binPower(stream, findBins(batch),
                      sums.view().select(3, 0).transpose(), 0, 1);
  }
  View few = sums;
  Array fewer;
  if (Dims shape = few.shape();
      shape[0] * shape[3] > kFewSums && shape[0] > 1) {
    fewer = primitives::reduce(
        stream, primitives::Reduction::Sum,
        few.reshape({shape[0], few.elementCount() / shape[0]}));
    shape[0] = 1;
    few = fewer.view().reshape(shape);
  }
  kernels::totalPower(stream, few, total, mirrored, scale);
}

} // namespace dspk
