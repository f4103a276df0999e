// A polyphase filter with real taps, on a device.

#ifndef DSPK_LIB_SIGNAL_PHASES_H
#define DSPK_LIB_SIGNAL_PHASES_H

#include "dspk/Plan.h"
#include "dspk/Resample.h"

#include <atomic>
#include <mutex>

namespace dspk::signal::detail {

/// Positions in a signal stay below this, so that their sums cannot wrap.
inline constexpr int64_t kMaxPosition = int64_t{1} << 60;

/// SciPy's filters reach so many samples of the lower rate to each side.
inline constexpr int64_t kReach = 10;

void checkPolyphase(const Polyphase &filter);

/// Whether neighbouring outputs share so many inputs that a kernel slides.
bool canSlide(const Polyphase &filter);

/// The inputs of one output. Zeros follow the taps, to fill whole rows.
int64_t phaseLength(const Polyphase &filter);

/// The first of those inputs.
int64_t firstInputOf(const Polyphase &filter, int64_t output);

/// The index in a longer signal of x's first sample, and that of y's first.
struct Position {
  int64_t input;
  int64_t output;
};

/// Those of `count` outputs that weigh nothing beyond `samples` inputs.
Range findInterior(const Polyphase &filter, int64_t samples, int64_t count,
                   Position first);

/// The taps as the band matrices of bands.mlir. They suit few channels, and any
/// whose samples lie in rows.
class Bands {
public:
  /// `filter` and its `rows` of taps must outlive this.
  Bands(const Polyphase &filter, std::span<const double> rows,
        ElementType type);

  /// Whether the matrices are small enough to be made.
  bool fit() const;
  /// Uploads them, unless that has been done.
  void prepare(Stream &stream);

  double estimate(const View &x, const View &y) const;
  void apply(Stream &stream, const View &x, const View &y, Position first);

private:
  /// The shape of the parts of `y` that are copied through the cache.
  Dims tileOf(const View &y) const;
  void applyToRow(Stream &stream, const View &x, const View &y, Position first);
  void applyToTile(Stream &stream, const View &x, const View &y,
                   Position first);

  const Polyphase &filter;
  std::span<const double> rows;
  ElementType type;
  /// The outputs and the inputs after which the bands repeat.
  int64_t period, advance;
  /// The inputs of one band.
  int64_t span;
  std::once_flag uploaded;
  std::atomic<bool> isReady = false;
  Array matrices, leads;
};

class Phases {
public:
  /// `taps` are the real or the imaginary parts of those of `filter`. Sums have
  /// the precision of `type`.
  Phases(Stream &stream, const Polyphase &filter, std::span<const double> taps,
         ElementType type);

  /// Uploads now what would otherwise wait until a plan needs it.
  void prepare(Stream &stream);

  /// Whether F32 would be too coarse for the signal `x`.
  bool needsDouble(Stream &stream, const View &x) const;

  /// On [T, C] matrices. `x` is zero beyond its ends.
  void apply(Stream &stream, const View &x, const View &y, Position first);

private:
  bool isSingle() const { return placedRows.view().type() == ElementType::F32; }
  void applyDirectly(Stream &stream, const View &x, const View &y,
                     Position first) const;
  void applySliding(Stream &stream, const View &x, const View &y,
                    Position first) const;

  Polyphase filter;
  /// A row for each output of a period, in the order of its inputs; and those
  /// rows on the device.
  std::vector<double> rows;
  Array placedRows;
  bool hasLongRun, mayCancel;
  Bands bands;
};

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_PHASES_H
