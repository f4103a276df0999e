// Whether float32 is precise enough for a pipeline on the signal in hand.
//
// A stage rounds at the scale of what passes through it. That does no harm
// unless a later stage removes most of that signal, as a high-pass removes an
// offset or a reference a common hum: the rounding stays, beside a far smaller
// result. The stages' settings tell whether this can happen, but only the
// samples tell whether it does.
//
// So a run in float32 measures each channel's size between the stages. From
// those sizes the host estimates what each stage rounds, and follows that error
// through the later stages. If it comes near the result's own peak times the
// promised tolerance, the caller computes in float64 instead.

#ifndef DSPK_LIB_PIPELINE_GAUGE_H
#define DSPK_LIB_PIPELINE_GAUGE_H

#include "lib/pipeline/Intake.h"

namespace dspk::pipeline::detail {

/// Of fewer samples of a result, the peak may be small by mere chance.
inline constexpr int64_t kFewestToJudge = 256;

/// Its message is for when there is no float64 to turn to.
class NeedsFloat64 : public Error {
public:
  explicit NeedsFloat64(const std::string &message)
      : Error(ErrorCode::Unsupported, message) {}
};

/// A result is judged against its peak. A fit takes the mean off, and so is
/// judged against the swing.
enum class Use { Result, Fit };

/// How a chain's stages round in float32. It is all on the host.
class Rounding {
public:
  explicit Rounding(const Intake &intake);
  /// Appends a stage, with the step that was made of it.
  void add(const Stage &stage, const Step &step,
           const io::RecordingInfo &output);

  /// Whether the result of some signal would be too small for its errors.
  bool canMatter() const;
  /// Throws NeedsFloat64 if that holds for these readings of a Gauge.
  void judge(const View &readings, Use use) const;

  /// What one stage does to the error of each channel. A complex channel's
  /// sizes and errors are those of both parts together.
  struct Effect {
    /// Multiplies the error that comes in.
    double gain = 1;
    /// The stage's own error, as shares of its input's peak, of how far that
    /// input moves from its first sample, and of its output's peak.
    double ofPeak = 0;
    double ofSwing = 0;
    double ofOutput = 0;
    /// Whether each channel also gets the errors of the others.
    bool isShared = false;
    /// If it then mixes the channels, a row for each output.
    std::vector<std::vector<float>> weights;
    /// Whether it squares its input, whose size then adds to the gain.
    bool squares = false;
    /// Of its output.
    int64_t channels = 0;
    bool isComplex = false;
  };

private:
  friend class Gauge;
  /// Of scaling a column: the part that is due to its offset, and all of it.
  double errorOfOffset(size_t column) const;
  double errorOfIntake(size_t column, double peak, double swing) const;

  Scaling scaling;
  ElementType storedType;
  bool takesComplex;
  std::vector<Effect> effects;
  /// The most columns at any point.
  int64_t width;
};

/// The largest sizes so far at each point of one run: before each stage, and
/// after the last. It never waits for the device.
class Gauge {
public:
  Gauge(const Rounding &rounding, Stream &stream);

  void measure(size_t point, const Block &block);
  /// A copy, in the order of the stream.
  Block readings();

private:
  Stream &stream;
  /// For each point, a row of peaks and a row of swings.
  Block sizes;
  /// The first sample at each point.
  std::vector<std::optional<Array>> levels;
};

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_GAUGE_H
