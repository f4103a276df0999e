#include "dspk/Scan.h"

#include "dspk/Plan.h"
#include "lib/primitives/Rows.h"
#include "lib/support/Teams.h"
#include "lib/support/Transfers.h"
#include "scan.dspk.h"

namespace dspk::primitives {

using namespace detail;

namespace {

/// The longest chunk of floats. Longer ones add more rounding errors in a
/// chain; a row of several is read twice.
constexpr int64_t kLongestFloatChunk = 8192;

/// The bytes of a chunk that looks back. Longer ones look less often, but those
/// that run together must stay in the cache.
constexpr int64_t kLookingBytes = 16384;
/// The chunks of a group, as in lookback_functions.mlir.
constexpr int64_t kGroupChunks = 128;
/// Looks at a post before a chunk computes it. More waits longer for a chunk
/// that has not started; fewer repeats the work of one that is merely slow.
constexpr int64_t kPatience = 256;
/// What one pass costs beside two. Teams that take turns on a unit start in
/// order, and so find their posts; a core's start far apart.
constexpr double kSharingCost = 0.7, kApartCost = 2;
/// Less is read again from a cache, and then looking back may take longer than
/// the launch that it saves.
constexpr int64_t kLeastLookedBytes = 4 << 20;

void scanAtOnce(Stream &stream, const View &x, const View &y, bool exclusive) {
  int64_t length = kLookingBytes / static_cast<int64_t>(sizeOf(x.type())),
          count = x.shape()[1];
  Array board = dspk::detail::zeros(
      stream, ElementType::I32,
      {x.shape()[0], 3,
       ceilDiv(count, length) + count / (kGroupChunks * length)});
  kernels::prefixSumAtOnce(stream, x, board, y, length / kChunkUnit, exclusive,
                           kPatience);
}

Chunks cutForScan(Device device, const View &x) {
  return cutRows(device, x,
                 isInteger(x.type()) ? kLongestChunk : kLongestFloatChunk);
}

void scanRows(Stream &stream, const View &x, const std::optional<View> &starts,
              const View &y, bool exclusive) {
  Chunks chunks = cutForScan(stream.device(), x);
  // No chunk needs the sum of the last.
  Dims shape = {x.shape()[0], chunks.count - 1};
  Array through(stream, x.type(), shape);
  if (chunks.count > 1) {
    int64_t summed = shape[1] * chunks.units * kChunkUnit;
    View head = x.slice(1, 0, summed);
    Array sums(stream, x.type(), shape);
    if (starts) {
      Array restarts(stream, ElementType::U8, shape);
      kernels::segmentTails(stream, head, starts->slice(1, 0, summed), sums,
                            restarts, chunks.units);
      scanRows(stream, sums, restarts.view(), through, /*exclusive=*/false);
    } else {
      kernels::sumChunks(stream, head, sums, chunks.units);
      scanRows(stream, sums, std::nullopt, through, /*exclusive=*/false);
    }
  }
  if (starts)
    kernels::segmentedSum(stream, x, *starts, through, y, chunks.units,
                          exclusive);
  else
    kernels::prefixSum(stream, x, through, y, chunks.units, exclusive);
}

void scanByBestPlan(Stream &stream, const View &x, const View &y,
                    bool exclusive) {
  Device device = stream.device();
  bool shares =
      dspk::detail::teamsPerUnit(device) > 1 && !device.info().software;
  bool isLong = x.elementCount() * static_cast<int64_t>(sizeOf(x.type())) >=
                kLeastLookedBytes;
  Plan plans[] = {{"two passes",
                   1,
                   {kernels::sumChunksKernel(), kernels::prefixSumKernel()},
                   [=](Stream &on, std::span<const View> arrays) {
                     scanRows(on, arrays[0], std::nullopt, arrays[1],
                              exclusive);
                   }},
                  {"one pass",
                   shares && isLong ? kSharingCost : kApartCost,
                   {kernels::prefixSumAtOnceKernel()},
                   [=](Stream &on, std::span<const View> arrays) {
                     scanAtOnce(on, arrays[0], arrays[1], exclusive);
                   }}};
  runBestPlan(stream, {"prefixSum", {{x, Access::In, 1}, {y, Access::Out, 1}}},
              plans);
}

} // namespace

void prefixSum(Stream &stream, const View &x, const View &y,
               const ScanOptions &options) {
  auto rowsAlongAxis = [&](std::string_view name, const View &array) {
    return rowsOf("prefixSum", name, array, options.axis);
  };
  View rows = rowsAlongAxis("x", x);
  checkNumbers("prefixSum", "x", x);
  checkArray("prefixSum", "y", y, x.type(), x.shape());
  if (options.starts)
    checkArray("prefixSum", "starts", *options.starts, ElementType::U8,
               x.shape());
  if (x.empty())
    return;

  RowMajor terms(stream, rows);
  std::optional<RowMajor> starts;
  if (options.starts)
    starts.emplace(stream, rowsAlongAxis("starts", *options.starts));
  writeRowMajor(stream, rowsAlongAxis("y", y), [&](const View &sums) {
    if (!starts && cutForScan(stream.device(), sums).count > 1)
      return scanByBestPlan(stream, terms.view(), sums, options.exclusive);
    scanRows(stream, terms.view(),
             starts ? std::optional(starts->view()) : std::nullopt, sums,
             options.exclusive);
  });
}

Array prefixSum(Stream &stream, const View &x, const ScanOptions &options) {
  Array y = allocateAlong(stream, x.type(), x, options.axis);
  prefixSum(stream, x, y, options);
  return y;
}

} // namespace dspk::primitives
