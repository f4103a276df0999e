#include "lib/primitives/Selection.h"

#include "dspk/Plan.h"
#include "dspk/Reduce.h"
#include "dspk/Sort.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Sorting.h"
#include "lib/support/Arrange.h"
#include "lib/support/Teams.h"
#include "lib/support/Transfers.h"
#include "select.dspk.h"
#include "select_lanes.dspk.h"

#include <cmath>
#include <utility>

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

/// What a unit takes for a statistic of F32, in nanoseconds.
struct Cost {
  double ofRow, ofElement;
};
struct Costs {
  /// That of the digits is for one pass.
  Cost digits, bracket, bisection, trials;
};
constexpr Costs kCostsOfCore = {{2000, 1.3},
                                {8000, 2.5},
                                {110, 0.75},
                                {170, 0.38}},
                kCostsOfTeams = {
                    {3000, 0.25}, {6000, 0.4}, {130, 0.4}, {2000, 0.7}};
/// How many times as long an element of F64 takes, and with teams its row.
constexpr double kWideCost = 2;
/// The same where a team's keys do not fit in its fast memory.
constexpr double kSpillCost = 5;
/// The rows that a unit with teams needs to hide the waits within each, and the
/// same where each has only a subgroup.
constexpr int64_t kRowsOfUnit = 2, kBisectedRowsOfUnit = 16;
/// What picking a statistic from a sorted row takes, in nanoseconds.
constexpr double kPickCost = 8;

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
  // A small array is cut finer, to give every unit a chunk.
  int64_t share =
      job.rows.elementCount() / dspk::detail::countWorkers(stream.device());
  int64_t units = std::min(cutRowsForCounting(stream.device(), job.rows).units,
                           ceilDiv(std::max(share, kTallies), kChunkUnit));
  Array ranges =
      dspk::detail::zeros(stream, ElementType::I64, {count, statistics, 2});
  Array tallies = dspk::detail::zeros(stream, ElementType::I64,
                                      {count, statistics, kTallies});
  for (auto shift = static_cast<int64_t>(8 * sizeOf(job.y.type()));
       shift > 0;) {
    shift = std::max<int64_t>(shift - kDigitBits, 0);
    kernels::tallyDigits(stream, job.rows, job.centres, ranges, tallies,
                         job.absolute, shift, units);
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
int64_t roomOfColumn(const Job &job) {
  auto length = static_cast<double>(job.rows.shape()[1]);
  double share = job.ranks.empty()
                     ? (static_cast<double>(job.only.rank) + 1) / (length + 1)
                     : 0.5;
  double reach =
      kBracketDeviations * (std::sqrt(kSamples * share * (1 - share)) + 1);
  double kept = length / kColumns * 2 * reach / kSamples;
  return std::llround(kept + kRoomDeviations *
                                 std::sqrt(kept + kept * kept / (2 * reach))) +
         4;
}

void selectByBracket(Stream &stream, const Job &job) {
  kernels::selectBracketed(stream, job.rows, job.centres, job.ranks, job.y,
                           job.absolute, job.only.rank, job.blend(),
                           roomOfColumn(job), job.only.weight,
                           kBracketDeviations);
}

void selectByBisection(Stream &stream, const Job &job) {
  job.launch(stream, kernels::selectShort, job.rows);
}

void selectByTrials(Stream &stream, const Job &job) {
  job.launch(stream, kernels::selectByTrials, job.rows);
}

void selectBySorting(Stream &stream, const Job &job) {
  Array distances;
  if (job.absolute) {
    distances = Array(stream, job.rows.type(), job.rows.shape());
    kernels::takeDistances(stream, job.rows, job.centres, distances);
  }
  kernels::selectSorted(
      stream, sort(stream, job.absolute ? distances.view() : job.rows, 1),
      job.ranks, job.y, job.blend(), job.only.rank, job.only.weight);
}

/// A plan that runs `method` as `job` would, but on the arrays that it is
/// given.
Plan planOf(const Job &job, const char *name, double seconds,
            std::vector<Kernel> kernels,
            void (*method)(Stream &, const Job &)) {
  return {name, seconds, std::move(kernels),
          [&job, method](Stream &stream, std::span<const View> arrays) {
            Job given = {arrays[0], arrays[1],    arrays[2],
                         arrays[3], job.absolute, job.only};
            bool takesIntegers = method == selectByTrials ||
                                 (method == selectBySorting && !job.absolute);
            Array reals;
            if (isInteger(given.rows.type()) && !takesIntegers) {
              reals = Array(stream, given.y.type(), given.rows.shape());
              arrange(stream, given.rows, reals);
              given.rows = reals;
            }
            method(stream, given);
          }};
}

std::vector<Plan> plansFor(Device device, const Job &job) {
  int64_t count = job.rows.shape()[0], length = job.rows.shape()[1],
          statistics = job.y.shape()[1];
  int64_t workers = dspk::detail::countWorkers(device);
  bool hasTeams = teamsPerUnit(device) > 1;
  const Costs &costs = hasTeams ? kCostsOfTeams : kCostsOfCore;
  double launch = device.info().launchSeconds;
  double wide = job.y.type() == ElementType::F64 ? kWideCost : 1;
  double elements = static_cast<double>(length) * wide;
  auto secondsOf = [&](Cost cost, int64_t inTurn) {
    return launch + 1e-9 *
                        (cost.ofRow * (hasTeams ? wide : 1) +
                         cost.ofElement * elements) *
                        static_cast<double>(inTurn);
  };
  // Where a task has one unit, the others may be left idle.
  auto roundsOf = [&](int64_t tasks, int64_t least = kRowsOfUnit) {
    return std::max(ceilDiv(tasks, workers), hasTeams ? least : 1);
  };
  auto holding = [&](int64_t keys) {
    bool fits =
        std::cmp_less(dspk::detail::bytesOf(job.y.type(), keys + kSamples),
                      device.info().fastMemoryBytes);
    return hasTeams && !fits ? kSpillCost : 1;
  };
  std::vector<Plan> plans;
  if (length <= kLongestShortRow) {
    plans.push_back(
        planOf(job, "bisection",
               secondsOf(costs.bisection,
                         statistics * roundsOf(count, kBisectedRowsOfUnit)),
               {kernels::selectShortKernel()}, selectByBisection));
  } else {
    auto passes = static_cast<double>(
        ceilDiv(8 * static_cast<int64_t>(sizeOf(job.y.type())), kDigitBits));
    double ofPass = 2 * launch + secondsOf(costs.digits, statistics * count) /
                                     static_cast<double>(workers);
    plans.push_back(
        planOf(job, "digits", 2 * launch + passes * ofPass,
               {kernels::tallyDigitsKernel(), kernels::narrowRangesKernel()},
               selectByDigits));
  }
  if (length >= kShortestSampledRow && length <= kLongestSampledRow)
    plans.push_back(
        planOf(job, "bracket",
               holding(kColumns * roomOfColumn(job)) *
                   secondsOf(costs.bracket, roundsOf(count * statistics)),
               {kernels::selectBracketedKernel()}, selectByBracket));
  if (length <= kLongestTriedRow)
    plans.push_back(planOf(
        job, "trials",
        holding(length) * secondsOf(costs.trials, statistics * roundsOf(count)),
        {kernels::selectByTrialsKernel()}, selectByTrials));
  // A sort pays for many statistics, or for short rows.
  if (statistics > 1 || length <= kLongestShortRow) {
    double sorting = secondsToSort(device, job.rows);
    plans.push_back(planOf(
        job, "sort",
        sorting + secondsOf({kPickCost, 0}, statistics * roundsOf(count)),
        {kernels::selectSortedKernel()}, selectBySorting));
  }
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
