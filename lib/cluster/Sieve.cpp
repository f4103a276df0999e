// The references are taken in a scrambled order, and in stages that each add a
// few times as many as came before. A query's list then bounds its neighbours
// well enough that few of the next stage pass, however the rows were sorted.

#include "lib/cluster/Sieve.h"
#include "dspk/Elementwise.h"

#include "lib/primitives/Rows.h"
#include "sieve.dspk.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace dspk::cluster::detail {

/// These are fixed by sieve.mlir. Its norms must fit in 30 bits.
static constexpr int64_t kLongestList = 256, kWidestStage = 65536,
                         kMaskBits = 32, kCounters = 32, kRowUnit = 4,
                         kMostDimensions = 8192;
/// Rows of bytes are multiples of this, so that they are aligned.
static constexpr int64_t kCodeUnit = 16;
/// Sums of products of codes stay under this, so that floats hold them.
static constexpr double kLargestSum = 1 << 23;

/// Each stage ends this many times as far on as it begins. More takes fewer
/// launches, and ranks more pairs.
static constexpr int64_t kGrowth = 3;
/// How many times as much it costs to rank a pair as to take it in a full pass,
/// and about how many pairs pass for each that enters a list.
static constexpr int64_t kRankingCost = 24, kPassedPerEntry = 3;
/// The filter is used only for so many references, for enough queries to repay
/// the coding of those, and for so many differences on each unit of the device.
/// Less tries it on smaller problems, where it may lose.
static constexpr int64_t kLeastReferences = 5000, kLeastQueries = 512;
static constexpr double kLeastWork = 5e7;
/// Codes of floats save only half the arithmetic. On a GPU, they also need this
/// product of references and length, since long lists slow its full pass.
static constexpr int64_t kLeastListed = 40000;
/// On a CPU, they need this many references for each entry that is ranked, and
/// this many queries.
static constexpr int64_t kReferencesPerEntry = 4000, kLeastCpuQueries = 2500;
/// The mask's bits for each unit of the device. More takes fewer launches, and
/// leaves less of it in the cache.
static constexpr int64_t kMaskBitsPerUnit = 1 << 23;
/// But it has rows for this many queries, which share the reading of a stage.
static constexpr int64_t kLeastMaskRows = 1024;
/// The grid of the codes is fitted to this many references. It reaches so many
/// times as far from their median as all but a few of them lie. A wider one
/// clamps fewer points, and rounds all more coarsely.
static constexpr int64_t kSampled = 128, kIgnored = 3;
static constexpr double kReach = 1.3;

bool Sieve::suits(const Tiles &references, int64_t count, int64_t queries,
                  int64_t length) {
  Device device = references.source.device();
  int64_t dimensions = references.dimensions();
  double work = static_cast<double>(queries) * static_cast<double>(count) *
                static_cast<double>(dimensions + kCodeUnit);
  if (length > kLongestList || dimensions > kMostDimensions ||
      count < kLeastReferences || queries < kLeastQueries ||
      work <
          kLeastWork * static_cast<double>(dspk::detail::countWorkers(device)))
    return false;
  // A core takes exact differences of floats nearly as fast as products.
  if (device.isCpu())
    return references.source.type() == ElementType::F64 &&
           queries >= kLeastCpuQueries &&
           count >= kReferencesPerEntry * (length + kPassedPerEntry);
  return device.info().hasMatrixUnits || count * length >= kLeastListed;
}

/// A step that visits each of `count` points once, and spreads any stretch of
/// its visits evenly.
static int64_t chooseStep(int64_t count) {
  auto step =
      static_cast<int64_t>(static_cast<double>(count) / std::numbers::phi);
  while (std::gcd(step, count) != 1)
    ++step;
  return step;
}

Sieve::Sieve(Stream &stream, const Points &points)
    : stream(stream),
      codeType(stream.device().info().hasMatrixUnits ? ElementType::I8
                                                     : ElementType::F32),
      references(unpack(points, chooseStep(points.count))) {
  chooseGrid();
  encode(references);
}

Sieve::Coded Sieve::unpack(const Points &points, int64_t step) {
  Coded coded{
      Array(stream, points.tiles.type(),
            {points.count, ceilDiv(points.dimensions(), kRowUnit) * kRowUnit}),
      Array(stream, ElementType::I32, {points.count})};
  kernels::unpackPoints(stream,
                        points.tiles.slice(0, 0, ceilDiv(points.count, kTile)),
                        coded.rows, coded.names, step);
  return coded;
}

/// Any grid gives the same lists. Medians keep outliers from making it coarse.
void Sieve::chooseGrid() {
  const View &rows = references.rows;
  int64_t count = std::min(rows.shape()[0], kSampled), width = rows.shape()[1];
  std::vector sample = downloadReals(stream, rows.slice(0, 0, count));
  std::vector<double> medians, column(count);
  auto select = [&](int64_t rank) {
    std::ranges::nth_element(column, column.begin() + rank);
    return column[rank];
  };
  double reach = 0;
  for (int64_t d = 0; d < width; ++d) {
    for (int64_t n = 0; n < count; ++n)
      column[n] = sample[n * width + d];
    medians.push_back(select(count / 2));
    for (double &value : column)
      value = std::abs(value - medians.back());
    reach = std::max(reach, select(std::max<int64_t>(count - 1 - kIgnored, 0)));
  }
  centre = dspk::detail::uploadReals(stream, medians, rows.type(), {width});
  mostCode =
      codeType == ElementType::I8
          ? INT8_MAX
          : std::floor(std::sqrt(kLargestSum / static_cast<double>(width)));
  // A difference that overflows is then still beyond the grid.
  scale =
      static_cast<float>(std::clamp(mostCode / (kReach * reach), 1e-30, 1e30));
}

void Sieve::encode(Coded &points) {
  int64_t count = points.rows.view().shape()[0],
          unit = codeType == ElementType::I8 ? kCodeUnit : 1;
  points.codes =
      Array(stream, codeType,
            {count, ceilDiv(points.rows.view().shape()[1], unit) * unit});
  points.norms = Array(stream, ElementType::I32, {count});
  points.slacks = Array(stream, ElementType::F32, {count});
  points.widestSlack = zeros(stream, ElementType::I32, {});
  kernels::encodePoints(stream, points.rows, centre, points.codes, points.norms,
                        points.slacks, points.widestSlack, scale, mostCode);
}

bool Sieve::search(const Points &points, const View &squares,
                   const View &indices, std::string_view stage,
                   const Progress &progress,
                   const std::optional<Edges> &edges) {
  Coded queries = unpack(points, 1);
  encode(queries);
  int64_t count = references.names.view().shape()[0],
          length = squares.shape()[0];
  const Kernel &sift =
      edges ? kernels::siftGroupedPairsKernel() : kernels::siftPairsKernel();
  Array noCores(stream, squares.type(), {0});
  Array groups(stream, ElementType::I32, {0});
  if (edges)
    groups = primitives::detail::gatherUnchecked(
        stream, edges->components,
        arrays::convert(stream, references.names, ElementType::I64), 0);
  Edges given = edges.value_or(Edges{noCores, noCores, groups, groups});
  // What a search does not have stays empty.
  auto part = [](const View &array, int64_t begin, int64_t end) {
    return array.empty() ? array : array.slice(0, begin, end);
  };

  int64_t widest = ceilDiv(std::min(count, kWidestStage), kMaskBits);
  int64_t roomRows = kMaskBitsPerUnit / kMaskBits *
                     dspk::detail::countWorkers(stream.device()) / widest;
  int64_t maskWords =
      widest * std::min(points.count, std::max(roomRows, kLeastMaskRows));
  Array mask = zeros(stream, ElementType::I32, {maskWords});
  Array limits(stream, ElementType::I32, {points.count});
  kernels::clearLists(stream, squares, indices);
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    // A short last stage would not repay its launches.
    end = ceilDiv(std::max(begin * kGrowth, 2 * length), kMaskBits) * kMaskBits;
    end = std::min(count < end + begin ? count : end, begin + kWidestStage);
    kernels::setLimits(stream,
                       squares.select(0, length - 1).slice(0, 0, points.count),
                       queries.norms, queries.slacks, references.widestSlack,
                       limits, queries.rows.view().shape()[1], scale);
    Array passed = zeros(stream, ElementType::I64, {kCounters});
    int64_t words = ceilDiv(end - begin, kMaskBits);
    int64_t batches = ceilDiv(points.count, maskWords / words);
    for (int64_t batch = 0; batch < batches; ++batch) {
      int64_t first = points.count * batch / batches,
              last = points.count * (batch + 1) / batches;
      auto own = [&](const View &array) { return part(array, first, last); };
      auto staged = [&](const View &array) { return part(array, begin, end); };
      View bits = mask.view()
                      .slice(0, 0, (last - first) * words)
                      .reshape({last - first, words});
      sift.launch(stream, {own(queries.codes), staged(references.codes),
                           own(limits), staged(references.norms),
                           own(given.queryComponents), staged(groups), bits});
      kernels::rankPairs(stream, own(queries.rows), staged(references.rows),
                         staged(references.names), own(given.queryCores),
                         given.cores, bits, squares.slice(1, first, last),
                         indices.slice(1, first, last), passed);
    }

    // Of the first stages, most pairs pass anyway.
    int64_t expected = length * (kGrowth - 1) * kPassedPerEntry;
    if (begin > 0 && end < count && end - begin > expected * kGrowth) {
      std::vector counts = download<int64_t>(stream, passed);
      if (std::reduce(counts.begin(), counts.end()) / points.count >
          expected + (end - begin) / kRankingCost + kMaskBits)
        return false;
    }
    if (progress)
      progress(stage, end, count);
  }
  return true;
}

} // namespace dspk::cluster::detail
