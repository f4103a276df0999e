#include "lib/cluster/Tiles.h"

#include "dspk/Reduce.h"
#include "neighbors.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::cluster::detail {

using dspk::detail::reject;

/// Rows are numbered in 31 bits, with room for a last tile's padding.
static constexpr int64_t kMaxPoints = int64_t{1} << 30;

void checkPoints(std::string_view call, std::string_view name,
                 const View &points) {
  if (points.type() != ElementType::F32 && points.type() != ElementType::F64)
    reject("{}: '{}' is {}, but must be f32 or f64", call, name,
           toString(points.type()));
  if (points.rank() != 2 || points.shape()[1] == 0)
    reject(
        "{}: '{}' has shape {}, but must be a matrix with a row for each point",
        call, name, toString(points.shape()));
  if (points.shape()[0] >= kMaxPoints)
    reject("{}: '{}' has {} rows, but must have fewer than 2^30", call, name,
           points.shape()[0]);
}

void checkAlike(std::string_view call, std::string_view name,
                const View &others, const View &points) {
  checkPoints(call, name, others);
  if (others.type() != points.type() || others.shape()[1] != points.shape()[1])
    reject("{}: '{}' is {} {}, but must be {} with {} columns", call, name,
           toString(others.type()), toString(others.shape()),
           toString(points.type()), points.shape()[1]);
}

void Layout::add(int64_t firstRow, int64_t points, int64_t seeds) {
  auto narrow = [](auto number) { return static_cast<int32_t>(number); };
  int32_t problem = narrow(problems.size());
  problems.push_back({narrow(tiles.size()), narrow(points), narrow(seeds)});
  for (int64_t done = 0; done < points; done += kTile)
    tiles.push_back({narrow(firstRow + done),
                     narrow(std::min(points - done, kTile)), problem});
}

Tiles::Tiles(Stream &stream, const View &x, const Layout &layout,
             const std::optional<View> &rows)
    : source(x), batch(layout.problems),
      points(stream, x.type(),
             {std::ssize(layout.tiles), kTile * x.shape()[1]}) {
  std::vector table = layout.tiles;
  for (auto [firstTile, members, seeds] : layout.problems)
    table.push_back({firstTile, members, seeds});
  table.push_back({INT32_MAX});
  tables = uploadTable(stream, table);
  tiles = tables.view().slice(0, 0, count());
  problems = tables.view().slice(0, count(), std::ssize(table) - 1);
  firstBadRow = tables.view().select(0, std::ssize(table) - 1).select(0, 0);
  for (const Layout::Problem &problem : layout.problems)
    widest = std::max(widest, ceilDiv(problem.points, kTile));
  Array none(stream, ElementType::I64, {0});
  if (!rows && batch.size() == 1 && batch.front().points == x.shape()[0])
    kernels::packAll(stream, x,
                     points.view().reshape({count(), dimensions(), kTile}),
                     firstBadRow);
  else
    kernels::packPoints(stream, x, rows.value_or(none), tiles, points,
                        firstBadRow);
}

void Tiles::checkFinite(Stream &stream, std::string_view call,
                        std::string_view name) const {
  int32_t row = download<int32_t>(stream, firstBadRow).front();
  if (row == INT32_MAX)
    return;
  std::vector values = downloadReals(stream, source.select(0, row));
  auto bad = std::ranges::find_if(
      values, [](double value) { return !std::isfinite(value); });
  reject("{}: '{}' has {} in row {}, column {} (counting from 0)", call, name,
         std::isnan(*bad) ? "NaN" : std::to_string(*bad), row,
         bad - values.begin());
}

void checkFinite(Stream &stream, std::string_view call, std::string_view name,
                 const View &points) {
  // Sums take one read and no copy, and are finite only if their terms are.
  std::vector sums = downloadReals(
      stream, primitives::reduce(stream, primitives::Reduction::Sum, points));
  if (!std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); }))
    Tiles(stream, points, Layout(points.shape()[0]))
        .checkFinite(stream, call, name);
}

} // namespace dspk::cluster::detail
