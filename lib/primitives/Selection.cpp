#include "lib/primitives/Selection.h"

#include "dspk/Plan.h"
#include "dspk/Reduce.h"
#include "dspk/Sort.h"
#include "lib/primitives/Rows.h"
#include "lib/support/Arrange.h"
#include "lib/support/Teams.h"
#include "lib/support/Transfers.h"
#include "select.dspk.h"
#include "select_lanes.dspk.h"

#include <cmath>
#include <limits>

namespace dspk::primitives::detail {
namespace {

using dspk::detail::arrange;
using dspk::detail::teamsPerUnit;

/// These are fixed by the scratch arrays of the kernels.
constexpr int64_t kDigitBits = 11;
constexpr int64_t kTallies = (1 << kDigitBits) + 2;
constexpr int64_t kSamples = 2048, kColumns = 509;
constexpr int64_t kFewest = 8;

/// The standard deviations that a bracket, and the room of a column, allow for.
/// More makes it rarer that a whole row is bisected, and keeps more keys.
constexpr double kBracketDeviations = 4.5, kRoomDeviations = 5.5;
/// A shorter row gains nothing by a sample, and a longer one's counts and
/// bracket grow too large for a team.
constexpr int64_t kShortestSampledRow = 2 * kSamples,
                  kLongestSampledRow = 1 << 22;
/// The trials keep a copy of the row, and count it in 32 bits.
constexpr int64_t kLongestTriedRow = 1 << 27;

/// What a statistic costs, beside its passes by digits, once there are rows for
/// all units: by a bracket, by bisection of a short row, and by trials.
constexpr double kBracketCost = 0.4, kBisectionCost = 0.2, kTrialsCost = 0.1;
/// The same for the trials' own arithmetic, in elements of a row.
constexpr double kTrialsOverhead = 500;
/// The same for a sort, which serves any number of statistics.
constexpr double kSortCost = 2;
/// How many times as long a plan that does not suit the device takes.
constexpr double kMismatchCost = 10;

/// The statistics of long rows that are selected together, each with 16 KiB of
/// tallies. More take fewer launches.
constexpr int64_t kTalliedAtOnce = 4096;

/// The arguments that select_functions.mlir describes.
struct Job {
  View rows, centres, ranks, y;
  bool absolute;
  Statistic only;

  int64_t blend() const { return static_cast<int64_t>(only.blend); }
  /// For a kernel that takes nothing else.
  void launch(Stream &stream, auto kernel, const View &x) const {
    kernel(stream, x, centres, ranks, y, absolute, only.rank, blend(),
           only.weight);
  }
};

void narrowByDigits(Stream &stream, const Job &job) {
  int64_t count = job.y.shape()[2], statistics = job.y.shape()[1];
  Chunks chunks = cutRowsForCounting(stream.device(), job.rows);
  Array ranges =
      dspk::detail::zeros(stream, ElementType::I64, {count, statistics, 2});
  Array tallies = dspk::detail::zeros(stream, ElementType::I64,
                                      {count, statistics, kTallies});
  for (auto shift = static_cast<int64_t>(8 * sizeOf(job.y.type()));
       shift > 0;) {
    shift = std::max<int64_t>(shift - kDigitBits, 0);
    kernels::tallyDigits(stream, job.rows, job.centres, ranges, tallies,
                         job.absolute, shift, chunks.units);
    kernels::narrowRanges(stream, ranges, tallies, job.ranks, job.y, shift,
                          job.blend(), job.only.rank, job.only.weight);
  }
}

void selectByDigits(Stream &stream, const Job &job) {
  int64_t count = job.y.shape()[2];
  int64_t step = ceilDiv(kTalliedAtOnce, job.y.shape()[1]);
  for (int64_t first = 0; first < count; first += step) {
    int64_t end = std::min(first + step, count);
    Job part = job;
    part.rows = job.rows.slice(0, first, end);
    part.y = job.y.slice(2, first, end);
    if (!job.centres.empty())
      part.centres = job.centres.slice(1, first, end);
    if (job.ranks.shape()[2] > 1)
      part.ranks = job.ranks.slice(2, first, end);
    narrowByDigits(stream, part);
  }
}

/// A column's keys in the bracket are binomial. The widest bracket is that of
/// the median.
void selectByBracket(Stream &stream, const Job &job) {
  auto length = static_cast<double>(job.rows.shape()[1]);
  double share = job.ranks.empty()
                     ? (static_cast<double>(job.only.rank) + 1) / (length + 1)
                     : 0.5;
  double reach =
      kBracketDeviations * (std::sqrt(kSamples * share * (1 - share)) + 1);
  double kept = length / kColumns * 2 * reach / kSamples;
  int64_t room =
      std::llround(kept + kRoomDeviations *
                              std::sqrt(kept + kept * kept / (2 * reach))) +
      4;
  kernels::selectBracketed(stream, job.rows, job.centres, job.ranks, job.y,
                           job.absolute, job.only.rank, job.blend(), room,
                           job.only.weight, kBracketDeviations);
}

void selectByBisection(Stream &stream, const Job &job) {
  job.launch(stream, kernels::selectShort, job.rows);
}

void selectByTrials(Stream &stream, const Job &job) {
  job.launch(stream, kernels::selectByTrials, job.rows);
}

void selectBySorting(Stream &stream, const Job &job) {
  kernels::selectSorted(stream, sort(stream, job.rows, 1), job.ranks, job.y,
                        job.blend(), job.only.rank, job.only.weight);
}

/// A plan that runs `method` as `job` would, but on the arrays that it is
/// given.
Plan planOf(const Job &job, const char *name, double cost,
            std::vector<Kernel> kernels,
            void (*method)(Stream &, const Job &)) {
  return {name, cost, std::move(kernels),
          [&job, method](Stream &stream, std::span<const View> arrays) {
            Job given = {arrays[0], arrays[1],    arrays[2],
                         arrays[3], job.absolute, job.only};
            // Only the trials take integers.
            Array reals;
            if (isInteger(given.rows.type()) && method != selectByTrials) {
              reals = Array(stream, given.y.type(), given.rows.shape());
              arrange(stream, given.rows, reals);
              given.rows = reals;
            }
            method(stream, given);
          }};
}

std::vector<Plan> plansFor(Device device, const Job &job) {
  int64_t length = job.rows.shape()[1];
  auto rows = static_cast<double>(job.rows.shape()[0]),
       statistics = static_cast<double>(job.y.shape()[1]),
       workers = static_cast<double>(dspk::detail::countWorkers(device));
  // Where a row has one unit, the others may be left idle.
  auto alone = [&](double tasks) { return std::max(workers / tasks, 1.0); };
  bool hasTeams = teamsPerUnit(device) > 1;
  std::vector<Plan> plans;
  if (length <= kLongestShortRow)
    plans.push_back(planOf(job, "bisection", kBisectionCost * alone(rows),
                           {kernels::selectShortKernel()}, selectByBisection));
  else
    plans.push_back(
        planOf(job, "digits", 1,
               {kernels::tallyDigitsKernel(), kernels::narrowRangesKernel()},
               selectByDigits));
  if (length >= kShortestSampledRow && length <= kLongestSampledRow)
    plans.push_back(
        planOf(job, "bracket", kBracketCost * alone(rows * statistics),
               {kernels::selectBracketedKernel()}, selectByBracket));
  if (length <= kLongestTriedRow)
    plans.push_back(
        planOf(job, "trials",
               kTrialsCost * alone(rows) * (hasTeams ? kMismatchCost : 1) *
                   (1 + kTrialsOverhead / static_cast<double>(length)),
               {kernels::selectByTrialsKernel()}, selectByTrials));
  if (statistics > 1 && !job.absolute)
    plans.push_back(
        planOf(job, "sort", kSortCost / statistics, {}, selectBySorting));
  return plans;
}

} // namespace

SelectableRows::SelectableRows(Stream &stream, const View &matrix)
    : rows(matrix) {
  if (matrix.empty())
    return;
  size_t along = matrix.shape()[1] <= kLongestLaneRow ? 0 : 1;
  ElementType type =
      along == 0 ? dspk::detail::realType(matrix.type()) : matrix.type();
  // Threads lose little to a stride within a few elements, as vectors would.
  bool isRead = matrix.strides()[along] == 1 || matrix.shape()[along] == 1 ||
                (along == 0 && stream.device().info().vectorLanes == 1);
  if (isRead && type == matrix.type())
    return;
  storage = Array(stream, type, matrix.shape(),
                  along == 0 ? columnMajorStrides(matrix.shape()) : Dims());
  arrange(stream, matrix, storage);
  rows = storage;
}

void select(Stream &stream, const Population &population, const Ranks &ranks,
            const View &y) {
  const View &rows = population.rows;
  if (y.empty())
    return;
  if (rows.empty()) {
    // The mean of nothing is the NaN that is wanted.
    View nothing(rows.address(), y.type(), rows.shape(), {}, rows.device());
    for (int64_t q = 0; q < y.shape()[1]; ++q)
      reduce(stream, Reduction::Mean, nothing, y.select(0, 0).select(0, q),
             {.axis = 1});
    return;
  }
  Job job = {rows,
             population.centres.value_or(
                 View(rows.address(), y.type(), {2, 0}, {}, rows.device())),
             ranks.table,
             y,
             population.absolute,
             ranks.only};
  if (int64_t length = rows.shape()[1]; length <= kLongestLaneRow)
    return job.launch(
        stream, length <= kFewest ? kernels::selectOf8 : kernels::selectOf32,
        rows.transpose());
  runBestPlan(stream,
              {"select",
               {{rows, Access::In},
                {job.centres, Access::In},
                {job.ranks, Access::In},
                {y, Access::Out}}},
              plansFor(stream.device(), job));
}

} // namespace dspk::primitives::detail
