// Each plan cuts the signal into segments that overlap, and copies them into
// the layout that its kernels need. moving_median.mlir has the algorithms.

#include "lib/signal/MovingMedian.h"

#include "dspk/Plan.h"
#include "dspk/Scan.h"
#include "dspk/Sort.h"
#include "lib/signal/MovingFolds.h"
#include "lib/signal/Samples.h"
#include "moving_median.dspk.h"

#include <algorithm>
#include <bit>

namespace dspk::signal::detail {
namespace {

using dspk::detail::bytesOf;
using dspk::detail::countLanes;
using dspk::detail::reinterpret;

/// So many channels side by side fill the vectors as they lie.
constexpr int64_t kFewestColumns = 64;
/// The outputs of a sorted segment, in windows and at least. More are sorted
/// twice less often, but spread a window's ranks further apart.
constexpr int64_t kWindowsOfSegment = 4;
constexpr int64_t kShortestSegment = 4096;

/// For the estimates. An insertion moves an element in fast memory in so many
/// seconds, and a thread sorts and slides over a byte of samples.
constexpr double kMoveSeconds = 3.5e-10;
constexpr double kSlideSeconds = 3e-9;
/// What a sample costs in bytes of traffic: for each of its own to be sorted,
/// and for each bit of its rank to be searched.
constexpr double kSortBytes = 64;
constexpr double kDescentBytes = 64;
/// The launches for each bit of a rank.
constexpr double kDescentLaunches = 4;
/// The tuner is not offered a plan that should take so many times the best.
constexpr double kHopeless = 50;

/// How the outputs of each channel are shared out.
struct Segments {
  Segments(int64_t outputs, int64_t wanted)
      : length(ceilDiv(outputs, wanted)), count(ceilDiv(outputs, length)) {}
  int64_t length, count;
};

/// Calls `move` on the segments of a matrix and of `pieces`, which is
/// [count, samples, C]. Only the last may be cut short.
template <typename Move>
void forSegments(const View &matrix, Segments segments, const View &pieces,
                 Move move) {
  int64_t whole = segments.count - 1;
  const Dims &steps = matrix.strides();
  View leading = pieces.slice(0, 0, whole);
  move(reinterpret(matrix, matrix.type(), leading.shape(),
                   {segments.length * steps[0], steps[0], steps[1]}),
       leading);
  move(matrix.slice(0, whole * segments.length, matrix.shape()[0]),
       pieces.select(0, whole));
}

/// Has `work` fill the segments of `y` from those of `x`. It gets them as
/// matrices [samples, segments], in which either may be side by side.
void inSegments(Stream &stream, const View &x, const View &y, Segments segments,
                bool sideBySide, const MatrixWork &work) {
  int64_t channels = y.shape()[1], overlap = x.shape()[0] - y.shape()[0];
  auto allocate = [&](int64_t samples) {
    Dims shape = {samples, segments.count * channels};
    return Array(stream, y.type(), shape,
                 sideBySide ? Dims() : columnMajorStrides(shape));
  };
  auto asPieces = [&](const View &matrix) {
    return channels > segments.count
               ? splitAxis(matrix, 1, channels).transpose()
               : splitAxis(matrix, 1, segments.count)
                     .transpose(1, 2)
                     .transpose();
  };
  Array from = allocate(segments.length + overlap),
        to = allocate(segments.length);
  forSegments(x, segments, asPieces(from),
              [&](const View &a, const View &b) { arrange(stream, a, b); });
  work(from, to);
  forSegments(y, segments, asPieces(to),
              [&](const View &a, const View &b) { arrange(stream, b, a); });
}

/// The threads and lanes that hold one element of `y` each.
int64_t lanesFor(const View &y) {
  return countLanes(y.device()) * 4 / bytesOf(y.type(), 1);
}

/// The moves that each lane makes. A window is half full while it is filled.
double countMoves(const View &y, int64_t window, Segments segments) {
  auto rounds = ceilDiv(segments.count * y.shape()[1], lanesFor(y));
  int64_t steps = segments.length + window / 2;
  return static_cast<double>(rounds * window) * static_cast<double>(steps);
}

/// More segments fill more lanes, and each must first fill its window.
Segments cutForInsertion(const View &y, int64_t window) {
  int64_t outputs = y.shape()[0];
  Segments best(outputs, 1);
  for (int64_t count = 2; count <= std::min(outputs, lanesFor(y)); count *= 2)
    if (Segments trial(outputs, count);
        countMoves(y, window, trial) < countMoves(y, window, best))
      best = trial;
  return best;
}

Segments cutForSorting(const View &y, int64_t window) {
  int64_t outputs = y.shape()[0];
  return {outputs, ceilDiv(outputs, std::max(kWindowsOfSegment * window,
                                             kShortestSegment))};
}

int64_t countRankBits(int64_t samples) {
  return std::bit_width(static_cast<uint64_t>(samples - 1));
}

void insert(Stream &stream, const View &x, int64_t window, const View &y) {
  View offsets = noArray(stream.device(), ElementType::I32);
  if (x.type() == y.type() && x.strides()[1] == 1 && y.strides()[1] == 1 &&
      y.shape()[1] >= kFewestColumns)
    return findBoxMedians(stream, x, window, offsets, y);
  inSegments(stream, x, y, cutForInsertion(y, window), /*sideBySide=*/true,
             [&](const View &from, const View &to) {
               kernels::medianByInsertion(stream, from, offsets, to, window,
                                          to.shape()[0]);
             });
}

void slide(Stream &stream, const View &x, int64_t window, const View &y) {
  inSegments(stream, x, y, cutForSorting(y, window), /*sideBySide=*/false,
             [&](const View &from, const View &to) {
               kernels::medianBySliding(stream, from.transpose(),
                                        to.transpose(), window);
             });
}

/// Both matrices have a segment in each row.
void descendRows(Stream &stream, const View &x, int64_t window, const View &y) {
  using enum ElementType;
  Array order = primitives::argsort(stream, x, 1);
  Array ranks(stream, I32, x.shape()), nextRanks(stream, I32, x.shape());
  Array ones(stream, I32, x.shape()), counts(stream, I32, x.shape());
  Array searches(stream, I32, {3, 2 - window % 2, y.shape()[0], y.shape()[1]});
  int64_t bit = countRankBits(x.shape()[1]) - 1;
  kernels::medianStart(stream, order, ranks, ones, searches, window, bit);
  for (; bit >= 0; --bit) {
    primitives::prefixSum(stream, ones, counts, {.axis = 1});
    kernels::medianDescend(stream, ranks, counts, nextRanks, ones, searches,
                           bit);
    std::swap(ranks, nextRanks);
  }
  foldWindows(stream, {.kind = Fold::Kind::Maximum}, x.transpose(), window,
              y.transpose());
  kernels::medianFinish(stream, x, order, ranks, searches.view().select(0, 0),
                        y);
}

void descend(Stream &stream, const View &x, int64_t window, const View &y) {
  inSegments(stream, x, y, cutForSorting(y, window), /*sideBySide=*/false,
             [&](const View &from, const View &to) {
               descendRows(stream, from.transpose(), window, to.transpose());
             });
}

/// What each plan should take, in seconds.
struct Estimates {
  double insertion, sliding, descent;
};

Estimates estimate(const View &y, int64_t window) {
  const DeviceInfo &info = y.device().info();
  int64_t workers = countWorkers(y.device());
  auto size = static_cast<double>(sizeOf(y.type()));
  double bytesPerSecond =
      info.unitBytesPerSecond * static_cast<double>(workers);

  // What a unit's lanes hold of one element of their windows.
  double width = 4.0 * info.residentThreads * info.vectorLanes;
  bool fits = width * static_cast<double>(window) <=
              static_cast<double>(info.fastMemoryBytes);
  double move = fits ? kMoveSeconds : 2 * width / info.unitBytesPerSecond;

  Segments segments = cutForSorting(y, window);
  int64_t rows = segments.count * y.shape()[1];
  int64_t length = segments.length + window - 1;
  auto samples = static_cast<double>(rows * length);
  double sorting = samples * size * kSortBytes / bytesPerSecond;
  int64_t turns = ceilDiv(rows, workers * info.residentThreads);
  return {move * countMoves(y, window, cutForInsertion(y, window)),
          kSlideSeconds * size * info.residentThreads *
              static_cast<double>(turns * length),
          sorting + static_cast<double>(countRankBits(length)) *
                        (samples * kDescentBytes / bytesPerSecond +
                         kDescentLaunches * info.launchSeconds)};
}

} // namespace

void findMedians(Stream &stream, const View &x, int64_t window, const View &y) {
  if (window == 1)
    return arrange(stream, x, y);
  auto planOf = [&](const char *name, double seconds, const Kernel &kernel,
                    auto *run) {
    return Plan{name,
                seconds,
                {kernel},
                [run, window](Stream &on, std::span<const View> arrays) {
                  run(on, arrays[0], window, arrays[1]);
                }};
  };
  Estimates seconds = estimate(y, window);
  std::vector plans = {planOf("insertion", seconds.insertion,
                              kernels::medianByInsertionKernel(), insert),
                       planOf("sliding", seconds.sliding,
                              kernels::medianBySlidingKernel(), slide),
                       planOf("descent", seconds.descent,
                              kernels::medianDescendKernel(), descend)};
  // Trials check against the first, which should not be a slow one.
  std::ranges::sort(plans, {}, &Plan::estimate);
  std::erase_if(plans, [limit = kHopeless * plans[0].estimate](
                           const Plan &plan) { return plan.estimate > limit; });
  runBestPlan(
      stream,
      {"movingMedian", {{x, Access::In, 0}, {y, Access::Out, 0}}, {window}},
      plans);
}

void findBoxMedians(Stream &stream, const View &x, int64_t window,
                    const View &offsets, const View &y) {
  kernels::medianByInsertion(stream, x, offsets, y, window,
                             cutForInsertion(y, window).length);
}

} // namespace dspk::signal::detail
