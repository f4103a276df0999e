#include "dspk/Histogram.h"

#include "dspk/Elementwise.h"
#include "dspk/Reduce.h"
#include "dspk/Scan.h"
#include "histogram.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "lib/support/Transfers.h"

#include <bit>
#include <cmath>

namespace dspk::primitives {

using namespace detail;

namespace {

/// A worker counts into bins of its own if it has this many elements, and as
/// many as there are bins. Fewer would not repay adding up its counts.
constexpr int64_t kLeastOfPart = 1 << 15;
/// The elements whose bins a worker finds before it counts them. More take
/// fewer launches, and leave the cache.
constexpr int64_t kSlab = 1 << 15;
/// Teams add weights into copies of the bins, up to so many sums in all. More
/// make fewer teams wait for each other, and take longer to clear.
constexpr int64_t kSharedSums = 8192, kLeastOfCopy = 1024;
/// Edges count as evenly spaced if none is further from its place, in bins; and
/// if there are few enough that F32 computes a place as closely.
constexpr double kMostDrift = 0.25;
constexpr int64_t kMostEvenBins = 1 << 19;

/// The bits that the numbers below `count` need.
int64_t bitsBelow(int64_t count) {
  return count > 1 ? std::bit_width(static_cast<uint64_t>(count - 1)) : 0;
}

int64_t unitsFor(Stream &stream, const View &vector) {
  return cutRowsForCounting(stream.device(), vector.insertAxis(0)).units;
}

/// One more than the largest element, none of which may be negative.
int64_t readBound(Stream &stream, std::string_view call, std::string_view name,
                  const View &x) {
  if (x.empty())
    return 0;
  int64_t largest = readLargest(stream, x);
  if (largest < 0 || largest == std::numeric_limits<int64_t>::max())
    reject("{}: '{}' holds {}, which is out of range", call, name, largest);
  return largest + 1;
}

int64_t countBins(Stream &stream, const View &x, int64_t minLength) {
  using enum ElementType;
  if (minLength < 0)
    reject("bincount: the least length is {}, which is negative", minLength);
  checkVector("bincount", "x", x);
  checkType("bincount", "x", x, {I8, U8, I16, U16, I32, U32, I64});
  return std::max(readBound(stream, "bincount", "x", x), minLength);
}

/// Rows of zeros, among which the counts or sums of so many bins are shared.
class Parts {
public:
  Parts(Stream &stream, ElementType type, int64_t parts, int64_t bins)
      : parts(std::max<int64_t>(parts, 1)), bins(bins),
        storage(dspk::detail::zeros(stream, type, {this->parts * bins})) {}
  View rows() const { return storage.view().reshape({parts, bins}); }
  Array total(Stream &stream) && {
    return parts == 1 ? std::move(storage)
                      : reduce(stream, Reduction::Sum, rows());
  }

private:
  int64_t parts, bins;
  Array storage;
};

/// For count_apart.
Parts countsApart(Stream &stream, int64_t elements, int64_t bins) {
  return {stream, ElementType::I64,
          std::min(dspk::detail::countWorkers(stream.device()),
                   elements / std::max(bins, kLeastOfPart)),
          bins};
}

/// Calls `use` with the integers as I32 or I64.
template <typename Use>
void withWideKeys(Stream &stream, const View &x, const Use &use) {
  using enum ElementType;
  if (x.type() == I32 || x.type() == I64)
    return use(x);
  use(arrays::convert(stream, x, I64));
}

void checkWeights(std::string_view call, const View &x, const View &weights) {
  checkType(call, "weights", weights, {ElementType::F32, ElementType::F64});
  checkArray(call, "weights", weights, weights.type(), x.shape());
}

Array weighValues(Stream &stream, const View &x, const View &weights,
                  int64_t bins) {
  int64_t copies = hasTeams(stream.device())
                       ? std::min(kSharedSums / std::max<int64_t>(bins, 1),
                                  x.elementCount() / kLeastOfCopy)
                       : 1;
  Parts sums(stream, ElementType::F64, copies, bins);
  if (!x.empty() && bins > 0)
    withWideKeys(stream, x, [&](const View &keys) {
      kernels::weighValues(stream, keys, weights, sums.rows());
    });
  return std::move(sums).total(stream);
}

/// Edges as @bin_of of histogram.mlir takes them.
struct Edges {
  Array values;
  int64_t bins;
  double origin = 0, scale = 0;

  void find(Stream &stream, const View &x, const View &found) const {
    kernels::findBins(stream, x, values, found, origin, scale);
  }
};

/// The bins in a unit if the edges are evenly spaced, and else 0.
template <typename Real>
double findScale(std::span<const double> edges, bool rounded) {
  int64_t bins = std::ssize(edges) - 1;
  auto origin = static_cast<Real>(edges.front());
  Real scale =
      static_cast<Real>(bins) / (static_cast<Real>(edges.back()) - origin);
  if (bins > kMostEvenBins || !std::isnormal(scale) ||
      !std::isnormal(std::numeric_limits<Real>::epsilon() / scale))
    return 0;
  for (int64_t i = 0; i <= bins; ++i) {
    double edge = rounded ? static_cast<Real>(edges[i]) : edges[i];
    if (!(std::abs((edge - origin) * scale - static_cast<double>(i)) <=
          kMostDrift))
      return 0;
  }
  return scale;
}

Edges prepareEdges(Stream &stream, const View &x,
                   std::span<const double> edges) {
  using enum ElementType;
  checkVector("histogram", "x", x);
  checkType("histogram", "x", x, {F32, F64, I16});
  if (edges.size() < 2)
    reject("histogram: there are {} edges, but must be at least 2",
           edges.size());
  auto isDisordered = [](double a, double b) { return !(a <= b); };
  if (auto at = std::ranges::adjacent_find(edges, isDisordered);
      at != edges.end())
    reject("histogram: the edges must ascend, but {} follows {}", at[1], at[0]);

  int64_t bins = std::ssize(edges) - 1;
  double origin = edges.front();
  double scale = x.type() == F64 ? findScale<double>(edges, /*rounded=*/true)
                                 : findScale<float>(edges, x.type() == F32);
  std::vector<double> whole;
  if (x.type() == I16) {
    // Whole edges part the integers alike, and F32 holds those that matter.
    whole.resize(edges.size());
    std::ranges::transform(edges, whole.begin(),
                           [](double edge) { return std::ceil(edge); });
    whole.back() = std::floor(edges.back());
    edges = whole;
  }
  return {dspk::detail::uploadReals(
              stream, edges, dspk::detail::realType(x.type()), {bins + 1}),
          bins, origin, scale};
}

} // namespace

/// With this many bins for each element, even a core counts by atomics: they
/// are slow, but spare it clearing and adding a copy of the bins.
static constexpr int64_t kSparseBins = 16;

Array detail::countValues(Stream &stream, const View &x, int64_t bins) {
  if (x.empty() || bins == 0)
    return dspk::detail::zeros(stream, ElementType::I64, {bins});
  if (hasTeams(stream.device()) || bins / kSparseBins > x.elementCount()) {
    Array counts = dspk::detail::zeros(stream, ElementType::I64, {bins});
    withWideKeys(stream, x, [&](const View &keys) {
      kernels::countValues(stream, keys, counts, unitsFor(stream, x));
    });
    return counts;
  }
  Parts counts = countsApart(stream, x.elementCount(), bins);
  auto count = [&](const View &keys) {
    kernels::countApart(stream, keys, counts.rows());
  };
  if (x.type() == ElementType::I8 || x.type() == ElementType::U32)
    withWideKeys(stream, x, count);
  else
    count(x);
  return std::move(counts).total(stream);
}

Array detail::offsetsOf(Stream &stream, const View &counts) {
  int64_t length = counts.shape()[0];
  Array offsets(stream, ElementType::I64, {length + 1});
  stream.zero(offsets.view().slice(0, 0, 1));
  prefixSum(stream, counts, offsets.view().slice(0, 1, length + 1));
  return offsets;
}

Array histogram(Stream &stream, const View &x, std::span<const double> edges) {
  Edges given = prepareEdges(stream, x, edges);
  int64_t length = x.shape()[0];
  if (hasTeams(stream.device())) {
    Array counts = dspk::detail::zeros(stream, ElementType::I64, {given.bins});
    if (length > 0)
      kernels::countBetween(stream, x, given.values, counts,
                            unitsFor(stream, x), given.origin, given.scale);
    return counts;
  }
  Parts counts = countsApart(stream, length, given.bins);
  int64_t slab = std::min(length, kSlab * counts.rows().shape()[0]);
  Array found(stream, ElementType::I32, {slab});
  for (int64_t first = 0; first < length; first += slab) {
    int64_t taken = std::min(slab, length - first);
    View bins = found.view().slice(0, 0, taken);
    given.find(stream, x.slice(0, first, first + taken), bins);
    kernels::countApart(stream, bins, counts.rows());
  }
  return std::move(counts).total(stream);
}

Array histogram(Stream &stream, const View &x, std::span<const double> edges,
                const View &weights) {
  Edges given = prepareEdges(stream, x, edges);
  checkWeights("histogram", x, weights);
  Array found(stream, ElementType::I32, x.shape());
  if (!x.empty())
    given.find(stream, x, found);
  return weighValues(stream, found, weights, given.bins);
}

Array bincount(Stream &stream, const View &x, int64_t minLength) {
  return countValues(stream, x, countBins(stream, x, minLength));
}

Array bincount(Stream &stream, const View &x, const View &weights,
               int64_t minLength) {
  checkWeights("bincount", x, weights);
  return weighValues(stream, x, weights, countBins(stream, x, minLength));
}

Groups countingSort(Stream &stream, const View &keys, int64_t groups) {
  if (groups < 0)
    reject("countingSort: there cannot be {} groups", groups);
  checkVector("countingSort", "keys", keys);
  checkType("countingSort", "keys", keys, {ElementType::I32, ElementType::I64});
  int64_t bound = readBound(stream, "countingSort", "keys", keys);
  if (bound > groups)
    reject("countingSort: 'keys' holds {}, which is out of range for {} groups",
           bound - 1, groups);
  Array order(stream, ElementType::I64, keys.shape());
  argsortRows(stream, keys.insertAxis(0),
              std::max<int64_t>(bitsBelow(bound), 1),
              order.view().insertAxis(0));
  return {std::move(order),
          offsetsOf(stream, countValues(stream, keys, groups))};
}

} // namespace dspk::primitives
