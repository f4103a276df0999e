// Principal components.
//
// A tall table's are the eigenvectors of its covariance, and a wide one's come
// from those of its rows' Gram matrix. A few of many are found by iterating.
//
// Both matrices square the data, and so lose the small variances. Where those
// are wanted, the table is turned to the axes first found, and analysed again.
// Its columns then have their own sizes, and each product rounds by those. That
// is a one-sided Jacobi SVD with a good start.

#include "dspk/Pca.h"

#include "dspk/Eigh.h"
#include "dspk/Matmul.h"
#include "dspk/Reduce.h"
#include "lib/linalg/Moments.h"
#include "lib/linalg/Orthonormal.h"
#include "lib/linalg/Support.h"
#include "lib/primitives/Scale.h"
#include "lib/support/Arrange.h"
#include "pca.dspk.h"

#include <cmath>
#include <numeric>

namespace dspk::linalg {
namespace {

using namespace detail;

/// A variance is resolved if it is so many square roots of an ulp of its
/// channels', which leaves it about half its digits, and the second share of
/// the largest, beside which eigh errs. Higher limits analyse more tables
/// twice.
constexpr double kResolvedRoots = 3;
constexpr double kResolvedShare = 1e-10;

/// Storing and turning a row gives each direction a variance of about so many
/// squared ulps of its channels', and one more for each column. An offset gives
/// the second number. More would take faint directions for rounding.
constexpr double kNoiseOfVariance = 16;
constexpr double kNoiseOfOffset = 0.25;

/// Iterating ends at these residuals, as shares of their eigenvalues. Looser
/// ones save iterations, and cost the components digits.
constexpr double kSingleResidual = 2e-5;
constexpr double kDoubleResidual = 1e-10;
/// Auto follows twice the wanted directions and this many. More converge in
/// fewer iterations, each of which costs more.
constexpr int64_t kExtraDirections = 10;
/// What an iteration takes off the residuals where the variances fall as 1 / k.
/// Auto starts to iterate only if that would repay.
constexpr double kUsualRate = 0.35;
/// In multiply-adds: an eigenproblem for each cube of its order and for each
/// square, and what else an iteration costs each lane of the device.
constexpr double kEighPerCube = 3;
constexpr double kEighPerSquare = 1500;
constexpr double kIterationPerLane = 1e5;

/// Returns the number of columns.
int64_t checkMatrix(std::string_view call, std::string_view name,
                    const View &matrix) {
  checkReal(call, name, matrix.type());
  if (matrix.rank() != 2)
    reject("{}: '{}' has shape {}, but must be a matrix", call, name,
           toString(matrix.shape()));
  return matrix.shape()[1];
}

/// Directions by falling variance.
struct Axes {
  /// [K, D].
  Array rows;
  std::vector<double> variances;
  /// What each variance would be if the channels were uncorrelated.
  std::vector<double> uncorrelated;
  /// Whether every element may be off by an ulp of its row's peak.
  bool isBlurred = false;

  bool resolves(int64_t count) const {
    double share = kResolvedRoots * std::sqrt(epsilonOf(rows.view().type()));
    for (int64_t k = 0; k < count; ++k)
      if (uncorrelated[k] > 0 &&
          variances[k] <
              share * uncorrelated[k] + kResolvedShare * variances[0])
        return false;
    return true;
  }
};

/// The first `count` axes of `products` over `divisor`.
Axes findAxes(Stream &stream, const View &products, int64_t count,
              double divisor = 1) {
  Eigensystem system = eigh(stream, products);
  Array rows(stream, products.type(), {count, products.shape()[0]});
  Array onDevice(stream, products.type(), {2, count});
  kernels::takeAxes(stream, system.values, system.vectors, diagonalOf(products),
                    rows, onDevice);
  std::vector sizes = downloadReals(stream, onDevice);
  for (double &size : sizes)
    size = std::max(size, 0.0) / divisor;
  return {std::move(rows),
          {sizes.begin(), sizes.begin() + count},
          {sizes.begin() + count, sizes.end()}};
}

/// One fit of a table that is not empty.
class Analysis {
public:
  Analysis(Stream &stream, const View &x, int64_t count,
           const PcaOptions &options)
      : stream(stream), x(x), type(x.type()), length(x.shape()[0]),
        columns(x.shape()[1]), count(count), options(options),
        ddof(options.moment == Moment::Central ? 1 : 0) {}

  Pca run();

private:
  /// Each of these two sets the mean and the columns' variances.
  Array findCovariance();
  void centre();
  void setVariances(std::vector<double> variances);

  Axes byCovariance();
  Axes byGramMatrix();
  /// Gives up, unless it `mustAnswer`, once `iterations` will not be enough.
  std::optional<Axes> byIterating(int64_t directions, int64_t iterations,
                                  bool mustAnswer);
  /// The iterations that cost as much as the direct method.
  int64_t affordableIterations(int64_t directions) const;
  /// The best axes among the combinations of orthonormal rows.
  Axes within(const View &basis);
  Pca finish(Axes axes);

  double degrees() const { return static_cast<double>(length - ddof); }
  double residualLimit() const {
    return type == ElementType::F32 ? kSingleResidual : kDoubleResidual;
  }

  Stream &stream;
  View x;
  ElementType type;
  int64_t length;
  int64_t columns;
  int64_t count;
  PcaOptions options;
  int64_t ddof;
  Array mean;
  Array centred;
  std::vector<double> columnVariances;
  double totalVariance = 0;
};

void Analysis::setVariances(std::vector<double> variances) {
  columnVariances = std::move(variances);
  totalVariance = std::reduce(columnVariances.begin(), columnVariances.end());
  double most = type == ElementType::F32 ? FLT_MAX : DBL_MAX;
  if (!(totalVariance * degrees() <= most))
    reject("pca: 'x' holds NaN or infinity, or its squares overflow");
}

Array Analysis::findCovariance() {
  Moments moments = findMoments(stream, x, options.moment, ddof);
  mean = ddof ? Array::copyOf(stream, moments.mean)
              : zeros(stream, type, {columns});
  Array diagonal(stream, type, {columns});
  dspk::detail::arrange(stream, diagonalOf(moments.products), diagonal);
  setVariances(downloadReals(stream, diagonal));
  return std::move(moments.products);
}

void Analysis::centre() {
  if (!centred.view().empty())
    return;
  Array pair = ddof ? findMean(stream, x) : zeros(stream, type, {2, columns});
  mean = Array::copyOf(stream, pair.view().select(0, 0));
  centred = dspk::detail::allocateLike(stream, x, type, x.shape());
  kernels::centreColumns(stream, x, pair, centred);
  using enum primitives::Reduction;
  std::vector variances = downloadReals(
      stream, primitives::reduce(stream, Variance, centred,
                                 {.ddof = static_cast<double>(ddof)}));
  if (ddof == 0)
    std::ranges::transform(
        variances, downloadReals(stream, primitives::reduce(stream, Mean, x)),
        variances.begin(),
        [](double variance, double level) { return variance + level * level; });
  setVariances(std::move(variances));
}

Axes Analysis::within(const View &basis) {
  Array scores = project(stream, x, mean, basis);
  Axes axes = findAxes(
      stream, findMoments(stream, scores, options.moment, ddof).products,
      count);
  axes.rows = matmul(stream, axes.rows, basis);
  return axes;
}

Axes Analysis::byCovariance() {
  Axes axes = findAxes(stream, findCovariance(), columns);
  if (options.method == PcaMethod::Covariance)
    for (double &own : axes.uncorrelated)
      own += axes.variances[0] * DBL_EPSILON / epsilonOf(type);
  else if (options.method == PcaMethod::Svd || !axes.resolves(count))
    return within(axes.rows);
  return axes;
}

Axes Analysis::byGramMatrix() {
  centre();
  Axes axes =
      findAxes(stream, matmul(stream, centred, centred.view().transpose()),
               length, degrees());
  // Centring leaves the last direction no variance, which needs no resolving.
  bool isEnough = options.method != PcaMethod::Svd &&
                  axes.resolves(std::min(count, length - ddof));
  View mixes = axes.rows.view().slice(0, 0, isEnough ? count : length);
  axes.rows = orthonormalize(stream, matmul(stream, mixes, centred));
  if (!isEnough)
    axes = within(axes.rows);
  axes.isBlurred = true;
  return axes;
}

int64_t Analysis::affordableIterations(int64_t directions) const {
  auto side = static_cast<double>(std::min(length, columns));
  auto elements = static_cast<double>(x.elementCount());
  auto lanes = static_cast<double>(dspk::detail::countLanes(stream.device()));
  auto followed = static_cast<double>(directions);
  auto eighCost = [](double order) {
    return (kEighPerCube * order + kEighPerSquare) * order * order;
  };
  double direct = elements * side / (length < columns ? 1 : 2) + eighCost(side);
  double iteration =
      3 * elements * followed + eighCost(followed) + kIterationPerLane * lanes;
  return static_cast<int64_t>(direct / iteration);
}

std::optional<Axes> Analysis::byIterating(int64_t directions,
                                          int64_t iterations, bool mustAnswer) {
  centre();
  const View &table = centred;
  Array start = zeros(stream, type, {directions, length});
  kernels::addNoise(stream, start, /*size=*/1,
                    static_cast<uint32_t>(options.seed ^ options.seed >> 32) +
                        1);
  Array basis = orthonormalize(stream, matmul(stream, start, table));
  Array residuals(stream, type, {count});
  for (double before = INFINITY;; --iterations) {
    Array scores = matmul(stream, basis, table.transpose());
    Axes axes =
        findAxes(stream, matmul(stream, scores, scores.view().transpose()),
                 directions, degrees());
    Array images = matmul(stream, matmul(stream, axes.rows, scores), table);
    axes.rows = matmul(stream, axes.rows, basis);
    axes.isBlurred = true;
    kernels::findResiduals(stream, axes.rows.view().slice(0, 0, count),
                           images.view().slice(0, 0, count), residuals);
    double worst = 0;
    for (double square : downloadReals(stream, residuals))
      worst =
          std::isnan(square) ? INFINITY : std::max(worst, std::sqrt(square));
    if (worst <= residualLimit() || (mustAnswer && iterations == 0))
      return axes;
    double atLast =
        worst * std::pow(worst / before, static_cast<double>(iterations));
    if (!mustAnswer && !(atLast <= residualLimit()))
      return std::nullopt;
    before = worst;
    basis = orthonormalize(stream, std::move(images));
  }
}

Pca Analysis::finish(Axes axes) {
  double epsilon = epsilonOf(type);
  View rows = axes.rows.view().slice(0, 0, count);
  Array onDevice(stream, type, {2, count});
  kernels::weighAxes(stream, rows,
                     uploadReals(stream, columnVariances, type, {columns}),
                     mean, onDevice, epsilon);
  std::vector sizes = downloadReals(stream, onDevice);
  // The strongest direction of noise has this many times its mean variance.
  auto width = static_cast<double>(columns);
  double peak = std::pow(1 + std::sqrt(width / degrees()), 2);
  std::vector<double> &variances = axes.variances;
  double blur = axes.isBlurred ? kNoiseOfVariance * totalVariance : 0;
  for (int64_t k = 0; k < count; ++k) {
    double rounding =
        kRoundingUlps * epsilon * axes.uncorrelated[k] +
        ((kNoiseOfVariance + width) * sizes[k] + blur) * epsilon * epsilon +
        kNoiseOfOffset * peak * sizes[count + k];
    if (variances[k] <= rounding || k >= length - ddof)
      variances[k] = 0;
  }

  std::vector<int32_t> order(static_cast<size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int32_t k) { return std::pair(-variances[k], k); });
  variances.resize(order.size());
  std::ranges::sort(variances, std::greater());
  Array components(stream, type, {count, columns});
  kernels::orientAxes(stream, rows, dspk::detail::upload(stream, order),
                      components);
  return {std::move(mean), std::move(components),
          uploadReals(stream, variances, type, {count}), totalVariance};
}

Pca Analysis::run() {
  int64_t most = std::min(length, columns);
  std::optional<Axes> axes;
  if (count > 0 && options.method == PcaMethod::Randomized) {
    axes = byIterating(count + std::min(options.oversamples, most - count),
                       options.iterations, /*mustAnswer=*/true);
  } else if (count > 0 && options.method == PcaMethod::Auto) {
    int64_t directions = std::min(2 * count + kExtraDirections, most);
    int64_t iterations = affordableIterations(directions);
    if (std::pow(kUsualRate, iterations) <= residualLimit())
      axes = byIterating(directions, iterations, /*mustAnswer=*/false);
  }
  if (!axes)
    axes = length < columns && options.method != PcaMethod::Covariance
               ? byGramMatrix()
               : byCovariance();
  return finish(std::move(*axes));
}

} // namespace

Pca fitPca(Stream &stream, const View &x, int64_t count,
           const PcaOptions &options) {
  int64_t columns = checkMatrix("pca", "x", x), length = x.shape()[0];
  int64_t most = std::min(length, columns);
  if (count < 0 || count > most)
    reject("pca: {} components are wanted, but data of shape {} has 0 to {}",
           count, toString(x.shape()), most);
  if (length < (options.moment == Moment::Central ? 2 : 1))
    reject("pca: {} rows are too few", length);
  if (options.oversamples < 0 || options.iterations < 0)
    reject("pca: {} oversamples and {} iterations are wanted, but neither may "
           "be negative",
           options.oversamples, options.iterations);
  if (columns == 0)
    return {Array(stream, x.type(), {0}), Array(stream, x.type(), {0, 0}),
            Array(stream, x.type(), {0})};
  primitives::detail::checkScale(stream, "pca", x);
  return Analysis(stream, x, count, options).run();
}

Pca fitPca(Stream &stream, const View &x, int64_t count, Moment moment) {
  return fitPca(stream, x, count, PcaOptions{.moment = moment});
}

Array project(Stream &stream, const View &x, const View &mean,
              const View &components) {
  int64_t columns = checkMatrix("project", "components", components);
  checkMatrix("project", "x", x);
  checkArray("project", "x", x, components.type(), {x.shape()[0], columns});
  checkArray("project", "mean", mean, components.type(), {columns});
  Array y(stream, x.type(), {x.shape()[0], components.shape()[0]});
  kernels::project(stream, x, mean, components, y);
  return y;
}

} // namespace dspk::linalg
