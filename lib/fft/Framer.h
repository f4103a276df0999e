// Going through a signal's frames, as many at a time as suit the device.

#ifndef DSPK_LIB_FFT_FRAMER_H
#define DSPK_LIB_FFT_FRAMER_H

#include "dspk/Spectral.h"
#include "lib/fft/Spectra.h"

namespace dspk::fft::detail {

inline int64_t lengthOf(const signal::Framing &framing) {
  return framing.length.value_or(std::ssize(framing.window));
}

/// What becomes of a frame's bins. For power, the window is scaled by a power
/// of two, so that their squares stay in range. scaleOfPower() makes up for it.
enum class BinUse { AsTheyAre, Power };

/// A framing's window on a device.
class FrameWindow {
public:
  FrameWindow(Device device, ElementType type, const signal::Framing &framing,
              BinUse use = BinUse::AsTheyAre);

  const View &weights() const { return tables->arrays[0]; }
  /// What turns a frame's squared bins into power.
  double scaleOfPower(std::string_view call, double rate,
                      signal::Scaling scaling) const;

private:
  std::shared_ptr<const Tables> tables;
};

class Framer {
public:
  /// `x` is [T, C], and `type` gives the precision. There are `count` frames,
  /// even if the signal ends sooner.
  Framer(Stream &stream, const View &x, const signal::Framing &framing,
         ElementType type, int64_t count, BinUse use = BinUse::AsTheyAre);

  /// Some frames of some channels.
  struct Batch {
    /// Counts the batches of these channels.
    int64_t number;
    int64_t channel, channels, frame, frames;

    /// Their part of an array [C, F, ...].
    View of(const View &array) const {
      return array.slice(0, channel, channel + channels)
          .slice(1, frame, frame + frames);
    }
  };
  /// Of each channel.
  int64_t countBatches() const { return ceilDiv(count, framesPerBatch); }
  void forEach(const std::function<void(const Batch &)> &work) const;

  const FrameWindow &window() const { return taper; }
  int64_t countChannels() const { return signals.shape()[0]; }
  int64_t countFrames() const { return count; }
  int64_t countBins() const { return bins; }
  /// The bins from 1 on that also stand for their negatives.
  int64_t countMirrored() const { return lengthOf(framing) - bins; }

  void writeFrames(const Batch &batch, const View &frames) const;
  /// Outputs are [channels, frames, bins], with dense rows.
  void writeBins(const Batch &batch, const View &spectra) const;
  Array findBins(const Batch &batch) const;
  void writePower(const Batch &batch, const View &power, double scale) const;
  /// The sum of that over the frames, as [channels, bins].
  void sumPower(const Batch &batch, const View &total, double scale) const;

private:
  /// A batch's frames, and the arrays that hold them.
  struct Input {
    InputRows samples;
    /// The levels of the frames, or the frames without their trends.
    Array trends;
    WindowedFrames frames;
  };
  Input locate(const Batch &batch) const;
  /// The same with the window, and their trends.
  Input read(const Batch &batch) const;

  Stream &stream;
  const signal::Framing &framing;
  /// Of the samples.
  ElementType type;
  int64_t count, bins, framesPerBatch, frameBytes;
  FrameWindow taper;
  std::optional<SpectrumTiles> tiles;
  /// [C, T], and the zeros before it.
  View signals;
  int64_t before;
  Array extended;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_FRAMER_H
