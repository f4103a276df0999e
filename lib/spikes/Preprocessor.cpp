// From stored samples to whitened batches.

#include "channels.dspk.h"
#include "dspk/Covariance.h"
#include "dspk/Iir.h"
#include "dspk/Matmul.h"
#include "dspk/Reduce.h"
#include "dspk/Select.h"
#include "dspk/Whitening.h"
#include "lib/signal/Samples.h"
#include "lib/spikes/BatchReader.h"
#include "lib/spikes/Drift.h"
#include "lib/spikes/Support.h"

#include <cmath>

namespace dspk::spikes {

using namespace detail;
using enum ElementType;
using primitives::Reduction;

namespace {

/// Kilosort's. A higher one would cut more sharply, and ring for longer.
constexpr int kFilterOrder = 3;
/// The share of the impulse response that the circular filter may leave out.
constexpr double kFilterTolerance = 1e-7;
/// Added to the eigenvalues; less for data in units so large that it would
/// count.
constexpr double kWhiteningEpsilon = 1e-6;

/// A CPU whitens so many channels at once, from only those that they weigh.
/// Fewer skip more zeros, and read the batch more often.
constexpr int64_t kBandRows = 48;

/// Rows of a matrix, and the columns outside which they are zero.
struct Band {
  int64_t top, bottom, left, right;
};

std::vector<Band> findBands(std::span<const float> matrix, int64_t count,
                            int64_t rows) {
  std::vector<Band> bands;
  for (int64_t top = 0; top < count; top += rows) {
    Band band{top, std::min(top + rows, count), top, top + 1};
    for (int64_t i = top * count; i < band.bottom * count; ++i)
      if (matrix[i] != 0) {
        band.left = std::min(band.left, i % count);
        band.right = std::max(band.right, i % count + 1);
      }
    bands.push_back(band);
  }
  return bands;
}

std::vector<signal::Section> designFilter(const io::RecordingInfo &info,
                                          const Parameters &parameters) {
  if (!info.rate)
    reject("spike sorting needs the sampling rate, which this recording lacks");
  if (parameters.highpassCutoff >= *info.rate / 2)
    reject("'highpass_cutoff' is {} Hz, but must be under half the rate of {}",
           parameters.highpassCutoff, *info.rate);
  return signal::butter(
      kFilterOrder,
      {signal::BandType::HighPass, {parameters.highpassCutoff}, *info.rate});
}

} // namespace

struct Preprocessor::State {
  State(Stream given, const io::Reader &recording, const Parameters &parameters)
      : stream(std::move(given)), info(recording.info()),
        parameters(parameters), channels(chooseChannels(info, parameters)),
        sections(designFilter(info, parameters)),
        settling(signal::settlingLength(sections, kFilterTolerance)),
        filter(stream, sections, F32),
        reader(stream.device(), recording, parameters),
        columns(upload(stream, std::vector<int32_t>(channels.columns.begin(),
                                                    channels.columns.end()))),
        ones(upload(stream, std::vector<float>(channels.count(), 1))),
        noOffsets(zeros(stream, F32, {channels.count()})) {}

  Array filtered(int64_t index, int64_t next);
  void filterCircularly(const View &x, const View &y);
  void checkFinite(const View &means, int64_t index);
  bool hasArtifact(const View &x);

  Stream stream;
  io::RecordingInfo info;
  Parameters parameters;
  Channels channels;
  std::vector<signal::Section> sections;
  int64_t settling;
  signal::IirFilter filter;
  BatchReader reader;
  Array columns, ones, noOffsets;
  Array whitening;
  std::vector<Band> bands;
  std::optional<DriftCorrector> corrector;
};

/// Running over the end first leaves the state that a periodic signal would.
void Preprocessor::State::filterCircularly(const View &x, const View &y) {
  int64_t length = x.shape()[0];
  filter.reset();
  for (int64_t left = settling; left > 0; left -= length) {
    int64_t begin = std::max<int64_t>(length - settling, 0);
    filter.apply(x.slice(0, begin, length), y.slice(0, begin, length));
  }
  filter.apply(x, y);
}

void Preprocessor::State::checkFinite(const View &means, int64_t index) {
  for (int64_t c = 0; float mean : download<float>(stream, means)) {
    if (!std::isfinite(mean))
      reject("channel {} holds NaN or infinity near samples {} to {}; leave it "
             "out with 'bad_channels'",
             channels.columns[c], index * parameters.batchSize,
             std::min((index + 1) * parameters.batchSize, info.samples));
    ++c;
  }
}

bool Preprocessor::State::hasArtifact(const View &x) {
  auto reaches = [&](Reduction extreme) {
    Array value =
        primitives::reduce(stream, extreme, x.reshape({x.elementCount()}));
    return std::abs(download<float>(stream, value).front()) >=
           parameters.artifactThreshold;
  };
  return std::isfinite(parameters.artifactThreshold) &&
         (reaches(Reduction::Max) || reaches(Reduction::Min));
}

/// [T, C], before whitening.
Array Preprocessor::State::filtered(int64_t index, int64_t next) {
  Dims shape{parameters.batchSize + 2 * parameters.nt, channels.count()};
  Array x(stream, F32, shape), y(stream, F32, shape);
  reader.read(stream, index, next, [&](const View &stored) {
    bool isWide = info.type == I32 || info.type == F64;
    Array narrow = isWide ? Array(stream, F32, stored.shape()) : Array();
    if (isWide)
      signal::detail::convert(stream, stored, narrow);
    kernels::scaleChannels(stream, isWide ? narrow.view() : stored, columns,
                           ones, noOffsets, x);
  });
  Array means = primitives::reduce(stream, Reduction::Mean, x);
  if (!isInteger(info.type))
    checkFinite(means, index);
  kernels::subtractLevels(stream, x, means, y);
  if (parameters.doCar)
    primitives::subtractMedian(stream, y, x, {.axis = 1, .lower = true});
  else
    std::swap(x, y);
  filterCircularly(x, y);
  filterCircularly(y.view().reverse(0), x.view().reverse(0));
  if (hasArtifact(x))
    stream.zero(x);
  return x;
}

Preprocessor::Preprocessor(Stream stream, const io::Reader &recording,
                           const Parameters &parameters) {
  parameters.check();
  const io::RecordingInfo &info = recording.info();
  if (!std::ranges::count(std::array{I16, U16, I32, F32, F64}, info.type))
    reject("spike sorting takes int16, uint16, int32, float32 or float64 "
           "samples, not {}",
           io::dtypeName(info.type));
  if (info.samples < parameters.nt)
    reject("the recording has {} samples, fewer than one waveform's {}",
           info.samples, parameters.nt);
  state = std::make_unique<State>(std::move(stream), recording, parameters);
  int64_t count = state->channels.count();
  if (count == 1 && parameters.doCar)
    reject("one channel less its median is zero; turn 'do_CAR' off");
  if (count == 2 && parameters.doCar)
    reject("the median of two channels is one of them; turn 'do_CAR' off");
  std::vector<float> identity(count * count);
  for (int64_t c = 0; c < count; ++c)
    identity[c * count + c] = 1;
  setWhitening(identity);
}

Preprocessor::Preprocessor(Preprocessor &&other) noexcept = default;
Preprocessor &Preprocessor::operator=(Preprocessor &&other) noexcept = default;
Preprocessor::~Preprocessor() = default;

const Channels &Preprocessor::channels() const { return state->channels; }
const Parameters &Preprocessor::parameters() const { return state->parameters; }

int64_t Preprocessor::batchCount() const {
  return (state->info.samples - parameters().nt) / parameters().batchSize + 1;
}

std::vector<float> Preprocessor::fitWhitening(const Progress &progress) {
  Stream &stream = state->stream;
  int64_t count = channels().count(), margin = parameters().nt,
          end = std::max<int64_t>(batchCount() - 1, 1);
  // A short recording's padding would pass for a lack of noise.
  int64_t length = std::min(parameters().batchSize, state->info.samples);
  Array moments;
  double variance = 0;
  auto sample = [&](int64_t step, int64_t stop) {
    linalg::CovarianceAccumulator sums(stream, F32, count, linalg::Moment::Raw);
    for (int64_t index = 0; index < stop; index += step) {
      report(progress, "whitening", index, stop);
      Array x = state->filtered(index, index + step < stop ? index + step : -1);
      sums.add(x.view().slice(0, margin, margin + length));
    }
    moments = sums.covariance(0);
    std::vector entries = download<float>(stream, moments);
    for (int64_t c = 0; c < count; ++c)
      variance += entries[c * count + c] / static_cast<double>(count);
  };
  sample(parameters().nskip, end);
  // A recording may only begin with silence.
  if (variance == 0)
    sample(1, batchCount());
  if (variance == 0)
    reject("the recording is silent: nothing is left of it after referencing "
           "and filtering{}",
           std::isfinite(parameters().artifactThreshold)
               ? ", or 'artifact_threshold' removes it"
               : "");

  std::vector<double> positions;
  for (io::Position position : channels().positions)
    positions.insert(positions.end(), {position.x, position.y});
  Array matrix = linalg::localWhitening(
      stream, moments,
      linalg::nearestChannels(View::of(positions).reshape({count, 2}),
                              parameters().whiteningRange),
      {kWhiteningEpsilon * std::min(variance, 1.0)});
  report(progress, "whitening", end, end);
  return download<float>(stream, matrix);
}

void Preprocessor::setWhitening(std::span<const float> matrix) {
  int64_t count = channels().count();
  if (std::ssize(matrix) != count * count)
    reject("setWhitening: the matrix has {} entries, but must be {} by {}",
           matrix.size(), count, count);
  if (!areFinite(matrix))
    reject("setWhitening: the matrix must be finite");
  state->whitening =
      Array::copyOf(state->stream, View::of(matrix).reshape({count, count}));
  state->bands = findBands(matrix, count,
                           state->stream.device().isCpu() ? kBandRows : count);
}

void Preprocessor::setDrift(const Drift &drift) {
  if (drift.shifts.empty())
    return state->corrector.reset();
  state->corrector = DriftCorrector(state->stream, drift, batchCount(),
                                    channels(), parameters());
}

Array Preprocessor::batch(int64_t index, int64_t next) {
  if (index < 0 || index >= batchCount())
    reject("there is no batch {}: the recording has {}", index, batchCount());
  Stream &stream = state->stream;
  Array x = state->filtered(index, next < batchCount() ? next : -1);
  View rows = x.view().transpose(), whitening = state->whitening;
  if (state->corrector) {
    Array moving = state->corrector->interpolation(stream, index);
    return linalg::matmul(stream, linalg::matmul(stream, moving, whitening),
                          rows);
  }
  Array y(stream, F32, rows.shape());
  for (auto [top, bottom, left, right] : state->bands)
    linalg::matmul(stream,
                   whitening.slice(0, top, bottom).slice(1, left, right),
                   rows.slice(0, left, right), y.view().slice(0, top, bottom));
  return y;
}

} // namespace dspk::spikes
