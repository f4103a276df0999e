// Drift is found by aligning each batch's fingerprint, a histogram of its
// spikes by amplitude and depth, with the mean of all.

#include "lib/spikes/stages/Drift.h"

#include "drift.dspk.h"
#include "dspk/Matmul.h"
#include "lib/spikes/Support.h"
#include "lib/spikes/stages/Geometry.h"

#include <Eigen/Cholesky>
#include <cmath>

namespace dspk::spikes {

using namespace detail;
using enum ElementType;

namespace {

// The method's numbers are Kilosort's, so that the two see the same drift.
constexpr int64_t kAmplitudeBins = 20;
constexpr float kTopAmplitude = 100, kStrongest = 99;
constexpr int64_t kFirstReference = 300, kAlignments = 9;
/// The bins that one alignment, and then a block, may move a batch by.
constexpr int64_t kRigidReach = 15, kBlockReach = 5;
constexpr int kUpsampling = 10;
constexpr double kInterpolationRidge = 0.01;
/// The bins on the device at once. More make fewer launches.
constexpr int64_t kBinsAtOnce = 1 << 22;
constexpr double kMaxDepthBins = 1e6;

class Aligner {
public:
  Aligner(Stream &stream, const Spikes &spikes, int64_t batches,
          const Channels &channels, const Parameters &parameters);

  void alignRigidly();
  Drift alignBlocks();

private:
  int64_t startOf(int64_t batch) const;
  int64_t firstSpikeOf(int64_t batch) const;
  int64_t chooseReference() const;
  Array fingerprint(int64_t begin, int64_t end, int64_t reach);
  /// Calls `use` with the fingerprints of all batches, a group at a time.
  template <typename Use>
  void forEachGroup(int64_t reach, Use use) {
    int64_t step = std::max<int64_t>(kBinsAtOnce / (kAmplitudeBins * bins), 1);
    for (int64_t begin = 0; begin < batches; begin += step)
      use(begin, fingerprint(begin, std::min(begin + step, batches), reach));
  }
  std::vector<float> score(const View &prints, int64_t reach, int64_t first,
                           int64_t length);

  Stream &stream;
  const Spikes &spikes;
  const Parameters &parameters;
  int64_t batches, bins;
  double lowest;
  std::vector<int32_t> rotations;
  Array reference;
};

Aligner::Aligner(Stream &stream, const Spikes &spikes, int64_t batches,
                 const Channels &channels, const Parameters &parameters)
    : stream(stream), spikes(spikes), parameters(parameters), batches(batches),
      rotations(batches) {
  auto [low, high] =
      std::ranges::minmax(channels.positions, {}, &io::Position::y);
  lowest = low.y - 1;
  double count = 1 + std::ceil((high.y - lowest) / parameters.binningDepth);
  if (count > kMaxDepthBins || count < static_cast<double>(parameters.nblocks))
    reject("'binning_depth' cuts the probe into {} bins, but they must be from "
           "'nblocks' = {} to {}",
           count, parameters.nblocks, kMaxDepthBins);
  bins = static_cast<int64_t>(count);
  reference = zeros(stream, F32, {kAmplitudeBins, bins});
}

/// The sample of the earliest spike that a batch may have.
int64_t Aligner::startOf(int64_t batch) const {
  return batch * parameters.batchSize + parameters.nt +
         firstBatchOffset(parameters);
}

int64_t Aligner::firstSpikeOf(int64_t batch) const {
  auto precedes = [&](int64_t sample) {
    return batch == batches || (batch > 0 && sample < startOf(batch));
  };
  return std::ranges::partition_point(spikes.samples, precedes) -
         spikes.samples.begin();
}

/// The batch that the others are first aligned with: Kilosort's, or if that is
/// mostly blank, the nearest with half of the mean number of spikes.
int64_t Aligner::chooseReference() const {
  int64_t usual = std::min(kFirstReference, batches / 2);
  return orderBy(batches,
                 [&](int64_t batch) {
                   int64_t count =
                       firstSpikeOf(batch + 1) - firstSpikeOf(batch);
                   return std::pair(2 * count * batches < spikes.count(),
                                    std::abs(batch - usual));
                 })
      .front();
}

/// [batches, amplitudes, depths + 2 reach], under the rotations so far.
Array Aligner::fingerprint(int64_t begin, int64_t end, int64_t reach) {
  auto rows = [&](const auto &table) {
    return Array::copyOf(stream, View::of(table).slice(0, firstSpikeOf(begin),
                                                       firstSpikeOf(end)));
  };
  int64_t count = end - begin;
  auto weakest = static_cast<float>(parameters.thUniversal);
  Array counts = zeros(stream, I32, {count, kAmplitudeBins, bins});
  kernels::countSpikes(
      stream, rows(spikes.samples), rows(spikes.depths),
      rows(spikes.amplitudes),
      Array::copyOf(stream, View::of(rotations).slice(0, begin, end)), counts,
      parameters.batchSize, startOf(begin), static_cast<float>(lowest),
      static_cast<float>(parameters.binningDepth), weakest, kStrongest,
      kAmplitudeBins / std::log(kTopAmplitude / weakest));
  Array prints(stream, F32, {count, kAmplitudeBins, bins + 2 * reach});
  kernels::makeFingerprints(
      stream, counts.view().reshape({count * kAmplitudeBins, bins}),
      prints.view().reshape({count * kAmplitudeBins, bins + 2 * reach}), reach);
  return prints;
}

/// [batches, 2 reach + 1], over `length` depths from `first` on.
std::vector<float> Aligner::score(const View &prints, int64_t reach,
                                  int64_t first, int64_t length) {
  Array scores(stream, F32, {prints.shape()[0], 2 * reach + 1});
  kernels::scoreRotations(
      stream, prints.slice(2, first, first + length + 2 * reach),
      reference.view().slice(1, first, first + length), scores);
  return download<float>(stream, scores);
}

/// The place of the greatest, from the middle. The middle wins ties, so that a
/// batch without spikes stays.
template <typename T>
int32_t bestShift(std::span<const T> scores) {
  auto middle = scores.begin() + std::ssize(scores) / 2,
       best = std::ranges::max_element(scores);
  return *best == *middle ? 0 : static_cast<int32_t>(best - middle);
}

void Aligner::alignRigidly() {
  int64_t first = chooseReference();
  stream.copy(fingerprint(first, first + 1, 0).view().select(0, 0), reference);
  for (int64_t alignment = 0; alignment < kAlignments; ++alignment) {
    Array mean = zeros(stream, F32, {kAmplitudeBins, bins});
    forEachGroup(kRigidReach, [&](int64_t begin, const View &prints) {
      std::vector scores = score(prints, kRigidReach, 0, bins);
      std::vector<int32_t> steps(prints.shape()[0]);
      for (size_t i = 0, width = 2 * kRigidReach + 1; i < steps.size(); ++i) {
        steps[i] =
            bestShift<float>(std::span(scores).subspan(i * width, width));
        rotations[begin + i] += steps[i];
      }
      kernels::addFingerprints(stream, prints, upload(stream, steps), mean,
                               kRigidReach, 1 / static_cast<float>(batches));
    });
    reference = std::move(mean);
  }
}

/// Smooths along the axis that has this length and stride.
void smoothAlong(std::vector<double> &values, int64_t length, int64_t stride,
                 double width) {
  std::vector<double> line(length);
  for (int64_t outer = 0; outer < std::ssize(values); outer += length * stride)
    for (int64_t first = outer; first < outer + stride; ++first) {
      for (int64_t i = 0; i < length; ++i)
        line[i] = values[first + i * stride];
      line = smooth(line, width);
      for (int64_t i = 0; i < length; ++i)
        values[first + i * stride] = line[i];
    }
}

/// The best shift, to a fraction of a bin.
double refineShift(std::span<const double> scores) {
  std::array<double, 2 * kBlockReach * kUpsampling + 1> fine{};
  for (size_t i = 0; i < fine.size(); ++i)
    for (size_t s = 0; s < scores.size(); ++s) {
      double gap =
          static_cast<double>(i) / kUpsampling - static_cast<double>(s);
      fine[i] += scores[s] * std::exp(-gap * gap / 2);
    }
  return static_cast<double>(bestShift<double>(fine)) / kUpsampling;
}

Drift Aligner::alignBlocks() {
  int64_t blocks = 2 * parameters.nblocks - 1, width = 2 * kBlockReach + 1,
          length = bins / parameters.nblocks;
  Drift drift;
  std::vector<int64_t> firsts;
  for (int64_t block = 0; block < blocks; ++block) {
    double first =
        std::nearbyint(static_cast<double>(block * (bins - length)) /
                       static_cast<double>(std::max<int64_t>(blocks - 1, 1)));
    firsts.push_back(static_cast<int64_t>(first));
    drift.depths.push_back(lowest + (first + static_cast<double>(length) / 2) *
                                        parameters.binningDepth);
  }

  std::vector<double> scores(batches * blocks * width);
  forEachGroup(kBlockReach, [&](int64_t begin, const View &prints) {
    for (int64_t block = 0; block < blocks; ++block) {
      std::vector part = score(prints, kBlockReach, firsts[block], length);
      for (int64_t i = 0; i < prints.shape()[0]; ++i)
        std::copy_n(&part[i * width], width,
                    &scores[((begin + i) * blocks + block) * width]);
    }
  });
  smoothAlong(scores, width, 1, parameters.driftSmoothing[0]);
  smoothAlong(scores, batches, blocks * width, parameters.driftSmoothing[1]);
  smoothAlong(scores, blocks, width, parameters.driftSmoothing[2]);
  for (int64_t i = 0; i < batches * blocks; ++i) {
    int32_t rigid = rotations[i / blocks];
    drift.shifts.push_back(
        parameters.binningDepth *
        (rigid + refineShift(std::span(scores).subspan(i * width, width))));
  }
  return drift;
}

} // namespace

Drift estimateDrift(Stream &stream, const Spikes &spikes, int64_t batches,
                    const Channels &channels, const Parameters &parameters) {
  parameters.check();
  checkChannels("estimateDrift", channels);
  if (std::ssize(spikes.depths) != spikes.count() ||
      std::ssize(spikes.amplitudes) != spikes.count() || batches < 1)
    reject("estimateDrift: needs a batch, and each spike's depth and "
           "amplitude");
  if (!areFinite(spikes.depths) || !areFinite(spikes.amplitudes))
    reject("estimateDrift: the depths and amplitudes must be finite");
  auto batchOf = [&](int64_t sample) {
    return std::max<int64_t>(
        (sample - parameters.nt - firstBatchOffset(parameters)) /
            parameters.batchSize,
        0);
  };
  if (!std::ranges::is_sorted(spikes.samples, {}, batchOf))
    reject("estimateDrift: the spikes must be in the order of their batches");
  if (spikes.count() > 0 && batchOf(spikes.samples.back()) >= batches)
    reject("estimateDrift: sample {} is beyond the {} batches",
           spikes.samples.back(), batches);
  if (parameters.nblocks == 0)
    return {};
  Aligner aligner(stream, spikes, batches, channels, parameters);
  aligner.alignRigidly();
  return aligner.alignBlocks();
}

void detail::keepMeasured(Drift &drift, std::span<const int64_t> measured) {
  int64_t blocks = std::ssize(drift.depths);
  for (int64_t i = 0; i < std::ssize(drift.shifts) && !measured.empty(); ++i) {
    int64_t batch = i / blocks;
    auto next = std::ranges::lower_bound(measured, batch);
    int64_t after = next == measured.end() ? measured.back() : *next,
            before =
                next == measured.begin() || after == batch ? after : next[-1];
    drift.shifts[i] = std::lerp(
        drift.shifts[before * blocks + i % blocks],
        drift.shifts[after * blocks + i % blocks],
        static_cast<double>(batch - before) /
            static_cast<double>(std::max<int64_t>(after - before, 1)));
  }
}

DriftCorrector::DriftCorrector(Stream &stream, const Drift &drift,
                               int64_t batches, const Channels &channels,
                               const Parameters &parameters)
    : drift(drift),
      rate(static_cast<float>(-0.5 / std::pow(parameters.sigInterp, 2))) {
  if (std::ssize(drift.shifts) != batches * std::ssize(drift.depths) ||
      !std::isfinite(std::reduce(drift.shifts.begin(), drift.shifts.end())) ||
      !std::ranges::is_sorted(drift.depths))
    reject("setDrift: needs ascending depths, and a finite shift at each for "
           "each of the {} batches",
           batches);
  int64_t count = channels.count();
  Eigen::MatrixXd weights(count, count);
  for (int64_t c = 0; io::Position position : channels.positions) {
    coordinates.insert(coordinates.end(), {static_cast<float>(position.x),
                                           static_cast<float>(position.y)});
    for (int64_t other = 0; other < count; ++other)
      weights(other, c) =
          std::exp(rate * squaredDistance(position, channels.positions[other]));
    weights(c, c) += kInterpolationRidge;
    ++c;
  }
  places = upload(stream, coordinates, {count, 2});
  // Dropping what is too small to count keeps subnormal numbers out.
  Eigen::MatrixXf solved = weights.llt()
                               .solve(Eigen::MatrixXd::Identity(count, count))
                               .cast<float>();
  solved = (solved.array().abs() < 1e-10F).select(0, solved);
  inverse = Array::copyOf(stream, View(solved.data(), {count, count}));
}

/// Linear between the blocks' middles, and beyond them.
double DriftCorrector::shiftAt(int64_t batch, double depth) const {
  const std::vector<double> &depths = drift.depths;
  const double *shifts = &drift.shifts[batch * depths.size()];
  if (depths.size() == 1)
    return shifts[0];
  int64_t i = std::upper_bound(depths.begin() + 1, depths.end() - 1, depth) -
              depths.begin();
  double span = depths[i] - depths[i - 1];
  return std::lerp(shifts[i - 1], shifts[i],
                   span > 0 ? (depth - depths[i - 1]) / span : 0);
}

Array DriftCorrector::interpolation(Stream &stream, int64_t batch) const {
  std::vector moved = coordinates;
  for (size_t i = 1; i < moved.size(); i += 2)
    moved[i] -= static_cast<float>(shiftAt(batch, moved[i]));
  Array weights(stream, F32, inverse.view().shape());
  kernels::gaussianWeights(stream, upload(stream, moved, places.view().shape()),
                           places, weights, rate);
  return linalg::matmul(stream, weights, inverse);
}

} // namespace dspk::spikes
