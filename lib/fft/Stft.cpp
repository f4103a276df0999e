// The spectrum of each frame of a signal, and the way back.

#include "dspk/Spectral.h"

#include "frames.dspk.h"
#include "lib/fft/Framer.h"
#include "lib/fft/Transform.h"
#include "lib/signal/Channels.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::signal {

using namespace fft::detail;
using detail::Channels;

static Dims shapeOfFrames(const View &x, const Channels &input,
                          const Framing &framing) {
  int64_t frames = framing.countFrames(input.samples());
  int64_t bins = framing.countBins(x.type());
  return x.rank() == 1 ? Dims{frames, bins} : Dims{input.count(), frames, bins};
}

static View withChannels(const View &frames) {
  return frames.rank() == 2 ? frames.insertAxis(0) : frames;
}

Array cutFrames(Stream &stream, const View &x, const Framing &framing,
                size_t axis) {
  Channels input("cutFrames", "x", x, axis);
  checkInput("cutFrames", x, Domain::Either, x.type());
  Dims shape = shapeOfFrames(x, input, framing);
  shape[x.rank()] = std::ssize(framing.window);
  Array y(stream, sampleType(x, x.type()), shape);
  View all = withChannels(y);
  Framer framer(stream, input.matrix(), framing, x.type(), all.shape()[1]);
  if (!all.empty())
    framer.forEach([&](const Framer::Batch &batch) {
      framer.writeFrames(batch, batch.of(all));
    });
  return y;
}

void stft(Stream &stream, const View &x, const Framing &framing, const View &y,
          size_t axis) {
  Channels input("stft", "x", x, axis);
  checkArray("stft", "y", y, complexType(y.type()),
             shapeOfFrames(x, input, framing));
  checkInput("stft", x, Domain::Either, y.type());
  checkApart("stft", x, y);
  if (y.empty())
    return;
  View all = withChannels(y);
  Framer framer(stream, input.matrix(), framing, y.type(), all.shape()[1]);
  framer.forEach([&](const Framer::Batch &batch) {
    writeRows(stream, batch.of(all), hasDenseRows(all),
              [&](const View &spectra) { framer.writeBins(batch, spectra); });
  });
}

Array stft(Stream &stream, const View &x, const Framing &framing, size_t axis) {
  Channels input("stft", "x", x, axis);
  Array y(stream, complexType(x.type()), shapeOfFrames(x, input, framing));
  stft(stream, x, framing, y, axis);
  return y;
}

Array spectrogram(Stream &stream, const View &x, const Framing &framing,
                  const SpectrogramOptions &options) {
  Channels input("spectrogram", "x", x, options.axis);
  checkInput("spectrogram", x, Domain::Either, x.type());
  BinValue value = options.value;
  if (value < BinValue::Power || value > BinValue::Phase)
    reject("spectrogram: {} is not a value of a bin", static_cast<int>(value));
  Array y(stream, realType(x.type()), shapeOfFrames(x, input, framing));
  View all = withChannels(y);
  Framer framer(stream, input.matrix(), framing, x.type(), all.shape()[1],
                value == BinValue::Power ? BinUse::Power : BinUse::AsTheyAre);
  double scale = framer.window().scaleOfPower("spectrogram", options.rate,
                                              options.scaling);
  if (all.empty())
    return y;
  framer.forEach([&](const Framer::Batch &batch) {
    View part = batch.of(all);
    if (value == BinValue::Power)
      return framer.writePower(batch, part, scale);
    if (value != BinValue::Phase)
      return kernels::binPolar(stream, framer.findBins(batch), part,
                               value == BinValue::Angle, std::sqrt(scale));
    Array angles(stream, part.type(), part.shape());
    kernels::binPolar(stream, framer.findBins(batch), angles, 1, 1);
    kernels::unwrapAngles(stream, angles, part);
  });
  return y;
}

void istft(Stream &stream, const View &spectra, const Framing &framing,
           const View &x, const IstftOptions &options) {
  Channels output("istft", "x", x, options.axis);
  ElementType type =
      framing.twoSided ? complexType(spectra.type()) : realType(spectra.type());
  std::ignore = framing.countBins(type);
  if (!isComplex(spectra.type()) || spectra.rank() != x.rank() + 1 ||
      withChannels(spectra).shape()[0] != output.count())
    reject("istft: 'spectra' is {} {}, but must be complex, with frames of "
           "bins for each channel of 'x' {}",
           toString(spectra.type()), toString(spectra.shape()),
           toString(x.shape()));
  checkArray("istft", "x", x, type, x.shape());
  checkApart("istft", spectra, x);
  if (x.empty())
    return;

  Device device = stream.device();
  FrameWindow window(device, type, framing);
  View all = withChannels(spectra), rows = output.matrix().transpose();
  int64_t length = lengthOf(framing), hop = framing.hop,
          samples = output.samples();
  // Each piece of the signal transforms again the frames that reach into it.
  int64_t reach = ceilDiv(std::ssize(framing.window), hop),
          frameBytes = bytesOf(type, 2 * length);
  int64_t unit = fewestRows(rows);
  int64_t step =
      std::max(workspaceBytes(device) / frameBytes / unit, kWide * reach) * hop;
  forEachBatch(
      device, output.count(), unit,
      ceilDiv(std::min(step, samples), hop) * frameBytes,
      [&](int64_t low, int64_t high) {
        for (int64_t t = 0; t < samples; t += step) {
          int64_t stop = std::min(t + step, samples);
          int64_t end =
              std::min(ceilDiv(stop + framing.before, hop), all.shape()[1]);
          int64_t begin = std::clamp<int64_t>(
              (t + framing.before) / hop - reach + 1, 0, end);
          Array frames(stream, type, {high - low, end - begin, length});
          if (!frames.view().empty())
            alongAxis(stream, all.slice(0, low, high).slice(1, begin, end),
                      frames, 2, [&](const View &bins, const View &to) {
                        if (framing.twoSided)
                          transform(stream, bins, to, length,
                                    Direction::Inverse);
                        else
                          transformToReal(stream, bins, to, 1);
                      });
          View part = rows.slice(0, low, high).slice(1, t, stop);
          writeRows(stream, part, hasDenseRows(part), [&](const View &to) {
            kernels::overlapAdd(stream, frames, window.weights(), to,
                                t + framing.before - begin * hop, hop,
                                options.scale / static_cast<double>(length));
          });
        }
      });
}

} // namespace dspk::signal
