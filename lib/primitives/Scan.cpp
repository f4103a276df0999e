#include "dspk/Scan.h"

#include "lib/primitives/Rows.h"
#include "reduce.dspk.h"
#include "scan.dspk.h"

namespace dspk::primitives {

using namespace detail;

namespace {

/// The longest chunk of floats. Longer ones add more rounding errors in a
/// chain; a row of several is read twice.
constexpr int64_t kLongestFloatChunk = 8192;

void scanRows(Stream &stream, const View &x, const std::optional<View> &starts,
              const View &y, bool exclusive) {
  Chunks chunks =
      cutRows(stream.device(), x,
              isInteger(x.type()) ? kLongestChunk : kLongestFloatChunk);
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
