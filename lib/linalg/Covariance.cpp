// Covariance. kernels_src/linalg/covariance.mlir has the formulas.

#include "dspk/Covariance.h"

#include "covariance.dspk.h"
#include "lib/linalg/Moments.h"
#include "lib/linalg/Support.h"
#include "lib/signal/Precision.h"
#include "lib/support/Arrange.h"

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

/// A window with a dense axis: itself, or a copy, since it is read many times.
class DenseWindow {
public:
  DenseWindow(Stream &stream, const View &x) : result(x) {
    if (x.strides()[0] == 1 || x.strides()[1] == 1)
      return;
    storage = dspk::detail::allocateLike(stream, x, x.type(), x.shape());
    result = storage;
    dspk::detail::arrange(stream, x, result);
  }
  const View &view() const { return result; }

private:
  Array storage;
  View result;
};

/// The most samples whose partial sums are held at once.
int64_t longestWindow(int64_t sliceLength, int64_t channels) {
  return sliceLength *
         std::max<int64_t>(kMostPartialSums / (channels * channels), 1);
}

/// The centre, rest and step [3, C] of a window that follows `earlier` samples,
/// whose `means` it updates.
Array centreWindow(Stream &stream, const View &x, int64_t sliceLength,
                   const View &means, int64_t earlier) {
  int64_t length = x.shape()[0], channels = x.shape()[1];
  Array window(stream, x.type(), {3, channels});
  Array sums(stream, x.type(), {ceilDiv(length, sliceLength), channels});
  kernels::sliceSums(stream, x, sums, sliceLength);
  auto added = static_cast<double>(length);
  kernels::mergeMeans(stream, x, sums, window, means, added,
                      added / static_cast<double>(earlier + length));
  return window;
}

Array allocateProducts(Stream &stream, const View &x, int64_t sliceLength) {
  return Array(
      stream, x.type(),
      {ceilDiv(x.shape()[0], sliceLength), x.shape()[1], x.shape()[1]});
}

/// `rest` counts for `restCount` samples of the `samples` in `products`.
Array finish(Stream &stream, const View &products, const View &rest,
             int64_t restCount, const View &mean, int64_t samples,
             Moment moment, int64_t ddof) {
  if (samples <= std::max<int64_t>(ddof, 0))
    reject("covariance: {} samples are too few when 'ddof' is {}", samples,
           ddof);
  Array result(stream, mean.type(), {mean.shape()[0], mean.shape()[0]});
  auto count = static_cast<double>(samples);
  kernels::finishCovariance(
      stream, products, rest, mean, result, -static_cast<double>(restCount),
      moment == Moment::Raw ? count : 0, count - static_cast<double>(ddof));
  return result;
}

} // namespace

Array detail::findMean(Stream &stream, const View &x) {
  Array mean(stream, x.type(), {2, x.shape()[1]});
  centreWindow(stream, x,
               chooseSliceLength(stream.device(), x.shape()[0], /*channels=*/1),
               mean, 0);
  return mean;
}

Moments detail::findMoments(Stream &stream, const View &x, Moment moment,
                            int64_t ddof) {
  checkReal("covariance", "x", x.type());
  int64_t length = x.shape()[0], channels = x.shape()[1];
  int64_t slice =
      x.empty() ? 0 : chooseSliceLength(stream.device(), length, channels);
  if (x.empty() || length > longestWindow(slice, channels)) {
    CovarianceAccumulator sums(stream, x.type(), channels, moment);
    sums.add(x);
    Array products = sums.covariance(ddof), mean = sums.mean();
    return {std::move(products), mean.view(), std::move(mean)};
  }
  // A single window needs no running total.
  Array means(stream, x.type(), {2, channels});
  DenseWindow dense(stream, x);
  Array window = centreWindow(stream, dense.view(), slice, means, 0);
  View centre = window.view().select(0, 0);
  Array parts = allocateProducts(stream, x, slice);
  kernels::sliceProducts(stream, dense.view(), dense.view(), centre, parts,
                         slice / kSliceUnit);
  return {finish(stream, parts, window.view().select(0, 1), length, centre,
                 length, moment, ddof),
          centre, std::move(window)};
}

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
  int64_t window = longestWindow(slice, channels);
  for (int64_t first = 0; first < length; first += window)
    addWindow(
        DenseWindow(stream,
                    signal.slice(0, first, std::min(first + window, length)))
            .view(),
        slice);
}

void CovarianceAccumulator::addWindow(const View &x, int64_t sliceLength) {
  // Allocating comes first, so that running out of memory changes nothing.
  Array parts = allocateProducts(stream, x, sliceLength);
  Array storage = centreWindow(stream, x, sliceLength, means, samples);
  const View &window = storage;
  kernels::sliceProducts(stream, x, x, window.select(0, 0), parts,
                         sliceLength / kSliceUnit);
  auto earlier = static_cast<double>(samples);
  auto added = static_cast<double>(x.shape()[0]);
  kernels::mergeProducts(stream, parts, window.select(0, 1),
                         window.select(0, 2), products, -added,
                         earlier * (added / (earlier + added)));
  samples += x.shape()[0];
}

Array CovarianceAccumulator::mean() {
  if (samples == 0)
    reject("covariance: there is no mean of 0 samples");
  return Array::copyOf(stream, means.view().select(0, 0));
}

Array CovarianceAccumulator::covariance(int64_t ddof) {
  View mean = means.view().select(0, 0);
  return finish(stream, products, mean, 0, mean, samples, moment, ddof);
}

Array covariance(Stream &stream, const View &x,
                 const CovarianceOptions &options) {
  return findMoments(stream, timeFirst(x, options.axis), Moment::Central,
                     options.ddof)
      .products;
}

Array secondMoment(Stream &stream, const View &x, size_t axis) {
  return findMoments(stream, timeFirst(x, axis), Moment::Raw, 0).products;
}

Array correlation(Stream &stream, const View &x, size_t axis) {
  Array products = covariance(stream, x, {.axis = axis});
  Array result(stream, x.type(), products.view().shape());
  Array variances(stream, x.type(), {products.view().shape()[0]});
  dspk::detail::arrange(stream, diagonalOf(products), variances);
  // Coefficients have no scale, so they are defined even where the variances
  // are out of range.
  auto isInRange = [](double variance) {
    return variance > FLT_MIN / FLT_EPSILON && variance <= FLT_MAX;
  };
  if (x.type() == ElementType::F32 &&
      !std::ranges::all_of(downloadReals(stream, variances), isInRange) &&
      signal::detail::hasFloat64(stream)) {
    Array wide =
        dspk::detail::allocateLike(stream, x, ElementType::F64, x.shape());
    dspk::detail::arrange(stream, x, wide);
    dspk::detail::arrange(stream, correlation(stream, wide, axis), result);
    return result;
  }
  kernels::normalizeCovariance(stream, products, variances, result);
  return result;
}

} // namespace dspk::linalg
