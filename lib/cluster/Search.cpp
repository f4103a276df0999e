#include "lib/cluster/Search.h"

#include "dspk/Reduce.h"
#include "lib/cluster/Sieve.h"
#include "lib/support/Teams.h"
#include "neighbors.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <chrono>
#include <numeric>

namespace dspk::cluster::detail {

/// Longer launches delay progress and cancelling; shorter ones idle the device.
static constexpr double kLaunchSeconds = 0.1;
/// A first launch is estimated to take this long. Later launches follow the
/// measured speed.
static constexpr double kFirstSeconds = 0.01;
/// The differences of floats that a lane takes in a second. Only so many lanes
/// of a unit compute at once.
static constexpr double kLaneSpeed = 3.2e9;
static constexpr unsigned kMostBusyLanes = 64;
/// With fewer blocks each, several units would get uneven shares.
static constexpr int64_t kFewestBlocksPerUnit = 2;
/// The fewest tiles in a slice. Each slice starts its lists anew, which is
/// slow.
static constexpr int64_t kMinSpan = 8;

/// An emulated device is no more than its host.
static Device hardwareOf(Device device) {
  return device.info().software ? Device::cpu() : device;
}

double estimateSeconds(Device device, ElementType type, double differences) {
  device = hardwareOf(device);
  const DeviceInfo &info = device.info();
  double lanes =
      static_cast<double>(dspk::detail::countWorkers(device)) *
      std::min(info.residentThreads * info.vectorLanes, kMostBusyLanes);
  return differences * (type == ElementType::F64 ? 2 : 1) /
         (lanes * kLaneSpeed);
}

void pace(Stream &stream, int64_t total, int64_t least, int64_t most,
          std::string_view stage, const Progress &progress,
          const std::function<void(int64_t, int64_t)> &launch) {
  using Clock = std::chrono::steady_clock;
  int64_t size = least;
  for (int64_t begin = 0; begin < total;) {
    int64_t end = std::min(begin + std::min(size, most), total);
    Clock::time_point start = Clock::now();
    launch(begin, end);
    if (end == total)
      break;
    stream.synchronize();
    if (progress)
      progress(stage, end, total);
    double seconds =
        std::chrono::duration<double>(Clock::now() - start).count();
    // A short launch says little about a much longer one.
    size = std::max(
        least, static_cast<int64_t>(static_cast<double>(end - begin) *
                                    std::min(kLaunchSeconds / seconds, 8.0)));
    begin = end;
  }
  if (progress)
    progress(stage, total, total);
}

Pass::Pass(Device device, const Tiles &queries, const Tiles &references)
    : queryTiles(queries.count()),
      referenceTiles(std::max<int64_t>(references.widest, 1)) {
  device = hardwareOf(device);
  int64_t units = dspk::detail::countWorkers(device);
  int64_t blocks = units * std::max(dspk::detail::teamsPerUnit(device),
                                    std::min(units, kFewestBlocksPerUnit));
  auto tileWork = static_cast<double>(kTile * kTile *
                                      (queries.dimensions() + kSelectionWork));
  auto affordable = static_cast<int64_t>(
      kFirstSeconds / estimateSeconds(device, queries.source.type(), tileWork));

  int64_t wanted = queryTiles >= blocks
                       ? 1
                       : ceilDiv(blocks, std::max<int64_t>(queryTiles, 1));
  tilesPerSlice = std::min(std::max(ceilDiv(referenceTiles, wanted), kMinSpan),
                           referenceTiles);
  firstLaunch = std::max<int64_t>(
      affordable / std::max<int64_t>(queryTiles * slices(), 1), 1);
}

void Pass::run(Stream &stream, std::string_view stage, const Progress &progress,
               const std::function<void(int64_t, int64_t)> &launch) const {
  pace(stream, tilesPerSlice, firstLaunch, tilesPerSlice, stage, progress,
       launch);
}

Lists::Lists(Stream &stream, const Tiles &queries, const Tiles &references,
             int64_t count, const Progress &progress) {
  // The full pass takes the other problems, and sees these as empty.
  std::vector<size_t> sifted;
  std::vector<Layout::Problem> others = references.batch;
  for (size_t i = 0; i < others.size(); ++i)
    if (Sieve::suits(references, others[i].points, queries.batch[i].points,
                     count)) {
      sifted.push_back(i);
      others[i].points = 0;
    }
  auto allocate = [&](int64_t slices) {
    Dims shape = {slices, count, queries.slots()};
    allSquares = Array(stream, queries.source.type(), shape);
    allIndices = Array(stream, ElementType::I32, shape);
  };
  auto compareAll = [&](const View &problems) {
    Pass pass(stream.device(), queries, references);
    allocate(pass.slices());
    Array closest(stream, queries.source.type(),
                  {pass.slices(), queries.slots()});
    pass.run(stream, "neighbors", progress, [&](int64_t begin, int64_t end) {
      kernels::nearest(stream, queries.points, queries.tiles, references.points,
                       problems, allSquares, allIndices, closest, pass.span(),
                       begin, end);
    });
    if (pass.slices() > 1)
      kernels::mergeNearest(stream, allSquares, allIndices);
  };
  if (sifted.empty()) {
    compareAll(references.problems);
    return;
  }

  if (sifted.size() == others.size())
    allocate(1);
  else
    compareAll(uploadTable(stream, others));
  auto sift = [&](size_t problem) {
    Points own = queries.pointsOf(problem);
    int64_t first = queries.batch[problem].firstTile * kTile,
            end = first + ceilDiv(own.count, kTile) * kTile;
    return Sieve(stream, references.pointsOf(problem))
        .search(own, squares().slice(1, first, end),
                indices().slice(1, first, end), "neighbors", progress);
  };
  if (!std::ranges::all_of(sifted, sift))
    compareAll(references.problems);
}

void rejectOverflow(std::string_view call, ElementType type) {
  dspk::detail::reject(
      "{}: squared distances overflow {}; scale the points down", call,
      toString(type));
}

double checkSpread(Stream &stream, std::string_view call, const View &points) {
  std::vector variances = downloadReals(
      stream,
      primitives::reduce(stream, primitives::Reduction::Variance, points));
  double sum = std::reduce(variances.begin(), variances.end());
  if (!std::isfinite(sum))
    checkFinite(stream, call, "points", points);
  // No squared distance, nor any sum of them from a seed, exceeds this by much.
  double bound = 8 * sum * static_cast<double>(points.shape()[0]) * kTile;
  if (!(bound < (points.type() == ElementType::F32
                     ? std::numeric_limits<float>::max()
                     : std::numeric_limits<double>::max())))
    rejectOverflow(call, points.type());
  return sum / static_cast<double>(variances.size());
}

} // namespace dspk::cluster::detail
