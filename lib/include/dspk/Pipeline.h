// Chains of filters that run on a device, over recordings of any length or over
// live blocks.
//
// A pipeline gives what its stages would give, one after another, on the whole
// signal at once. A float32 result is within 1e-4 of the float64 one, each
// channel against its own peak, however the signal is cut into windows and
// whichever range is asked for. A NaN or infinity in the input is an error,
// unless the first stage is a Bridge.
//
// Samples may be complex, except in the stages that order them: medians, minima
// and maxima.

#ifndef DSPK_PIPELINE_H
#define DSPK_PIPELINE_H

#include "dspk/FilterDesign.h"
#include "dspk/Io.h"
#include "dspk/Moving.h"
#include "dspk/Range.h"
#include "dspk/Spatial.h"
#include "dspk/Stream.h"

#include <variant>

namespace dspk::pipeline {

/// How a recursive filter is run.
enum class Phase {
  /// Forward and then backward, as scipy.signal.sosfiltfilt.
  Zero,
  /// Forward from rest, as scipy.signal.sosfilt.
  Causal,
  /// Forward, as if the first sample had always been there.
  CausalSteady,
};

enum class Family { Butterworth, Bessel, Chebyshev };

/// A recursive filter, designed for the rate of its input.
struct Filter {
  signal::BandType band = signal::BandType::BandPass;
  /// In Hz: one, or two for a band-pass or band-stop filter.
  std::vector<double> edges;
  int order = 5;
  Phase phase = Phase::Zero;
  Family family = Family::Butterworth;
  /// Of a Chebyshev filter's pass band, in decibels.
  double ripple = 0.5;
};

struct Notch {
  /// In Hz.
  double frequency = 0;
  /// The frequency over the notch's width.
  double quality = 30;
  Phase phase = Phase::Zero;
};

/// A recursive filter of your own design.
struct Sos {
  std::vector<signal::Section> sections;
  Phase phase = Phase::Zero;
};

/// What a stage takes to lie beyond the ends of the signal.
enum class Ends {
  /// The first and the last sample, so that an offset makes no transient.
  Nearest,
  /// Zeros, as SciPy does.
  Zero,
};

/// A convolution that keeps the length: centred, or causal.
struct Fir {
  std::vector<double> taps;
  bool causal = false;
  std::optional<Ends> ends;
  /// If given, the taps' imaginary parts, which make the result complex.
  std::vector<double> imaginary;

  /// By default, a causal filter starts from rest, as scipy.signal.lfilter.
  Ends endsOrDefault() const {
    return ends.value_or(causal ? Ends::Zero : Ends::Nearest);
  }
};

/// Undoes each channel's sampling delay, by band-limited interpolation.
struct Align {
  /// In samples. By default the recording's own.
  std::vector<double> delays;
};

/// Subtracts from each sample a statistic of its group of channels.
struct Reference {
  signal::ReferenceStatistic statistic = signal::ReferenceStatistic::Median;
  /// A label for each channel. By default they are all one group.
  std::vector<int64_t> groups;
  /// Takes the shanks as the labels.
  bool byShank = false;
};

/// Decorrelates the channels and gives each a variance of 1, by the symmetric
/// or Hermitian matrix that is fitted to evenly spaced windows of the stage's
/// input.
struct Whiten {
  /// If given, each channel is whitened among so many of the nearest on the
  /// probe, itself included.
  std::optional<int64_t> neighbors;
  /// Added to the covariance's eigenvalues, in its units. If it is 0, a
  /// direction without variance stays zero.
  double epsilon = 0;
  int64_t windows = 20;
  int64_t windowSamples = 10000;
};

/// Makes a channel from each row of weights, which has one for every channel.
struct Matrix {
  std::vector<std::vector<double>> weights;
  /// If given, the weights' imaginary parts, which make the result complex.
  std::vector<std::vector<double>> imaginary;
};

/// With the filter of scipy.signal.resample_poly. Give `rate`, or else `up` and
/// `down`.
struct Resample {
  /// In Hz. If no ratio of small numbers gives it exactly, the simplest one
  /// that comes within 0.01% is taken, and the result has its true rate.
  std::optional<double> rate;
  int64_t up = 1;
  int64_t down = 1;
  /// With Nearest, each phase of the filter also gets a gain of exactly 1, so
  /// that a constant stays constant. Zero gives just what SciPy does.
  Ends ends = Ends::Nearest;
};

/// A statistic of the window that is centred on each sample, as scipy.ndimage's
/// filters with mode "nearest". The RMS of complex samples is real.
struct Moving {
  signal::Statistic statistic = signal::Statistic::Mean;
  /// In samples.
  int64_t window = 1;
};

struct Scale {
  double factor = 1;
};

/// Fills each gap, a run of NaN or infinite samples in a channel, with the
/// straight line between its neighbours; at an end of the signal, with its one
/// neighbour. It must be the first stage.
struct Bridge {
  /// A gap of more samples is an error. A range is read with this margin.
  int64_t limit = 10000;
};

/// Makes a complex channel of each two real ones, I and then Q.
struct ToComplex {
  /// Subtracted from both, such as 127.5 for unsigned bytes.
  double zero = 0;
};

enum class Part {
  Magnitude,
  /// The magnitude's square.
  Power,
  Real,
  Imaginary,
  /// Two channels, which undoes ToComplex.
  Both,
};

/// Real samples have only a magnitude and a power.
struct ToReal {
  Part part = Part::Magnitude;
};

using Stage =
    std::variant<Filter, Notch, Sos, Fir, Align, Reference, Whiten, Matrix,
                 Resample, Moving, Scale, Bridge, ToComplex, ToReal>;

/// Plain data, which holds nothing of a recording or a device.
struct Pipeline {
  std::vector<Stage> stages;
  /// The input's columns to take. By default, its signal channels.
  std::vector<int64_t> channels;
  /// Whether the input's gains and offsets are applied first.
  bool applyGains = true;
  /// Of the result, or of its parts if it is complex: F32 or F64. By default
  /// F64 only for an input whose numbers have 64 bits.
  /// Where float32 would be too coarse, the stages compute in float64 anyway.
  std::optional<ElementType> type;

  static Pipeline fromJson(std::string_view text);
  static Pipeline load(const std::filesystem::path &path);
  std::string toJson() const;
  void save(const std::filesystem::path &path) const;
};

/// The pipeline that gives the same channels as they were recorded: it keeps a
/// Bridge, and no other stage.
Pipeline unprocessed(Pipeline pipeline);

struct RunOptions {
  /// By default, Device::preferred().
  std::optional<Device> device;
  /// The input samples that are read and uploaded at once; by default, some
  /// megabytes.
  std::optional<int64_t> window;
  /// About the bytes that a run's zero-phase filters may take together. One
  /// whose margin does not fit has its input computed twice instead.
  int64_t memory = 512 << 20;
};

/// The pipeline with a Matrix in place of each Whiten, fitted to `input`.
Pipeline fit(Pipeline pipeline, const io::Reader &input,
             const RunOptions &options = {});

/// The pipeline's result on `input`, which is computed as it is read. This fits
/// what is still to be fitted.
std::shared_ptr<io::Reader> apply(const Pipeline &pipeline,
                                  std::shared_ptr<const io::Reader> input,
                                  const RunOptions &options = {});

/// The samples of the input that may be read to compute `outputs` of the
/// result: the overlap that a part of a signal needs.
Range inputsFor(const Pipeline &pipeline, const io::RecordingInfo &input,
                Range outputs, const RunOptions &options = {});

/// Runs a fitted pipeline over a signal that arrives in blocks of any lengths.
/// A zero-phase filter holds its margin in memory, however long that is.
class Live {
public:
  /// `input.samples` does not matter. Work is queued on `stream`.
  Live(const Pipeline &pipeline, const io::RecordingInfo &input, Stream stream);
  Live(Live &&other) noexcept;
  Live &operator=(Live &&other) noexcept;
  ~Live();

  /// Describes the result.
  const io::RecordingInfo &info() const;

  /// Takes [samples, channels] of the input's type, on the host or the device.
  /// Returns, on the device, the next samples of the result: fewer, or none,
  /// while a stage waits for what comes later. Floats on a device are checked
  /// for NaN, which waits for the stream. A block that is refused for its
  /// values changes nothing.
  [[nodiscard]] Array push(const View &block);
  /// Ends the signal, and returns the rest of the result.
  [[nodiscard]] Array finish();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace dspk::pipeline

#endif // DSPK_PIPELINE_H
