// How a recording's stored samples become the input of the first stage.

#ifndef DSPK_LIB_PIPELINE_INTAKE_H
#define DSPK_LIB_PIPELINE_INTAKE_H

#include "dspk/Error.h"
#include "lib/pipeline/Step.h"

namespace dspk::pipeline::detail {

/// Picks columns, and gives each a gain and an offset.
struct Scaling {
  /// Takes the first `count`.
  static Scaling alike(int64_t count, double gain, double offset);

  std::vector<int64_t> columns;
  std::vector<double> gains;
  std::vector<double> offsets;

  std::function<Block(const View &)> start(const Context &context) const;
  Step asStep() const;
};

/// A sample of the input on which no stage could compute.
class BadSample : public Error {
public:
  explicit BadSample(const std::string &message)
      : Error(ErrorCode::InvalidArgument, message) {}
};

/// The host's share of that work. Several threads may use it at once. Its
/// matrices are of columns, as in Parts.h.
class Intake {
public:
  /// The stages compute in `working`, and their result has the type `result`.
  Intake(const Pipeline &pipeline, const io::RecordingInfo &input,
         ElementType working, ElementType result);

  ElementType sampleType;
  /// Those of the input that are taken.
  std::vector<int64_t> channels;
  int64_t storedColumns;
  /// Of a column.
  ElementType storedType;
  /// In which samples cross to the device: their own type, unless that is too
  /// rare to have a kernel, or wider than the stages'.
  ElementType uploadType;
  Scaling scaling;
  /// Whether convert() subtracts a level from each channel. It does where that
  /// keeps the digits of wide integers, and the first stage removes it anyway.
  bool dropsLevels;

  /// Throws BadSample for the first that `stored` holds. That is a dense host
  /// matrix, which begins with sample `first` of the input.
  void check(const View &stored, int64_t first) const;
  /// Whether check() would pass any sample of the stored type.
  bool acceptsAll() const;
  /// Whether it would pass these values, of a dense host array, in any channel.
  bool acceptsAllOf(const View &stored) const;

  /// From dense host matrices of the stored type to one of the upload type. The
  /// row `levels` is any of the input's, and the same throughout a run.
  void convert(const View &stored, const View &levels,
               const View &upload) const;
  /// Reads, checks and converts.
  void read(const io::Reader &input, int64_t first, const View &levels,
            const View &upload) const;

private:
  void checkSample(double stored, int64_t sample, size_t column) const;

  ElementType resultType;
  bool allowsGaps;
  /// No sample up to this size overflows, in any channel.
  double safeSize;
};

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_INTAKE_H
