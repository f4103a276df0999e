// Covariance. kernels_src/linalg/covariance.mlir has the formulas.

#include "dspk/Covariance.h"

#include "covariance.dspk.h"
#include "lib/linalg/Support.h"

namespace dspk::linalg {
namespace {

using namespace detail;

/// A slice is summed plainly, so a longer one rounds more. Shorter ones leave
/// more partial sums to write and to merge.
constexpr int64_t kLongestSlice = 2048;

/// Slices are multiples of this, so that they are whole chunks of a schedule
/// and keep the signal's alignment. More makes their number less exact.
constexpr int64_t kSliceUnit = 32;

/// The side of the block of products that a worker is taken to compute, and
/// the blocks wanted for each. More blocks even out the load, in more slices.
constexpr int64_t kBlockSide = 128;
constexpr int64_t kBlocksPerWorker = 2;

/// Bounds a window's partial sums. Less saves memory, and takes more launches.
constexpr int64_t kMostPartialSums = int64_t{1} << 24;

int64_t chooseSliceLength(Device device, int64_t samples, int64_t channels) {
  int64_t side = ceilDiv(channels, kBlockSide);
  int64_t perWave =
      ceilDiv(kBlocksPerWorker * countWorkers(device), side * (side + 1) / 2);
  int64_t slices = ceilDiv(samples, perWave * kLongestSlice) * perWave;
  return ceilDiv(samples, slices * kSliceUnit) * kSliceUnit;
}

/// The signal as [T, C].
View timeFirst(const View &x, size_t axis) {
  if (x.rank() != 2 || axis > 1)
    reject("covariance: 'x' has shape {} and 'axis' is {}, but they must be a "
           "matrix and 0 or 1",
           toString(x.shape()), axis);
  return axis == 0 ? x : x.transpose();
}

Array sumAtOnce(Stream &stream, const View &x, Moment moment, int64_t ddof) {
  CovarianceAccumulator sums(stream, x.type(), x.shape()[1], moment);
  sums.add(x);
  return sums.covariance(ddof);
}

} // namespace

CovarianceAccumulator::CovarianceAccumulator(Stream on, ElementType type,
                                             int64_t channels, Moment moment)
    : stream(std::move(on)), moment(moment) {
  checkReal("covariance", "x", type);
  if (channels < 0)
    reject("covariance: there cannot be {} channels", channels);
  means = zeros(stream, type, {2, channels});
  products = zeros(stream, type, {2, channels, channels});
}

void CovarianceAccumulator::add(const View &x, size_t axis) {
  View signal = timeFirst(x, axis);
  int64_t length = signal.shape()[0];
  int64_t channels = means.view().shape()[1];
  checkArray("covariance", "x", x, means.view().type(),
             axis == 0 ? Dims{length, channels} : Dims{channels, length});
  if (signal.empty()) {
    samples += length;
    return;
  }
  int64_t slice = chooseSliceLength(stream.device(), length, channels);
  int64_t window =
      slice * std::max<int64_t>(kMostPartialSums / (channels * channels), 1);
  for (int64_t first = 0; first < length; first += window)
    addWindow(signal.slice(0, first, std::min(first + window, length)), slice);
}

void CovarianceAccumulator::addWindow(const View &x, int64_t sliceLength) {
  int64_t channels = x.shape()[1];
  int64_t slices = ceilDiv(x.shape()[0], sliceLength);
  auto earlier = static_cast<double>(samples);
  auto added = static_cast<double>(x.shape()[0]);
  double share = added / (earlier + added);

  // Allocating comes first, so that running out of memory changes nothing.
  Array window(stream, x.type(), {3, channels});
  Array parts(stream, x.type(), {slices, channels, channels});
  Array sums(stream, x.type(), {slices, channels});
  kernels::sliceSums(stream, x, sums, sliceLength);
  kernels::mergeMeans(stream, x.select(0, 0), sums, window, means, added,
                      share);
  kernels::sliceProducts(stream, x, x, window.view().select(0, 0), parts,
                         sliceLength / kSliceUnit);
  kernels::mergeProducts(stream, parts, window, products, -added,
                         earlier * share);
  samples += x.shape()[0];
}

Array CovarianceAccumulator::mean() {
  if (samples == 0)
    reject("covariance: there is no mean of 0 samples");
  return Array::copyOf(stream, means.view().select(0, 0));
}

Array CovarianceAccumulator::covariance(int64_t ddof) {
  if (samples <= std::max<int64_t>(ddof, 0))
    reject("covariance: {} samples are too few when 'ddof' is {}", samples,
           ddof);
  int64_t channels = means.view().shape()[1];
  Array result(stream, means.view().type(), {channels, channels});
  auto count = static_cast<double>(samples);
  kernels::finishCovariance(stream, products, means, result,
                            moment == Moment::Raw ? count : 0,
                            count - static_cast<double>(ddof));
  return result;
}

Array covariance(Stream &stream, const View &x,
                 const CovarianceOptions &options) {
  return sumAtOnce(stream, timeFirst(x, options.axis), Moment::Central,
                   options.ddof);
}

Array secondMoment(Stream &stream, const View &x, size_t axis) {
  return sumAtOnce(stream, timeFirst(x, axis), Moment::Raw, 0);
}

} // namespace dspk::linalg
