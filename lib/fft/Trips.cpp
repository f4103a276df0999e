// Stockham's algorithm with large radices. A trip of radix R takes [R, M, S],
// which holds S bins of each of R M interleaved signals, to [M, R, S], which
// holds R S bins of each of M. It multiplies [r, m, s] by root(r s, R S) as it
// reads.

#include "lib/fft/Trips.h"

#include "columns.dspk.h"
#include "lib/fft/Tile.h"
#include "rows.dspk.h"

#include <cmath>

namespace dspk::fft::detail {
namespace {

/// No device's wide tile holds more.
constexpr int64_t kLongestTrip = 4096;
/// What each doubling of a trip costs beyond its fair share of the length, in
/// trips. A longer tile leaves the nearest cache, or fewer blocks beside it.
constexpr double kUnevenness = 0.1;

double wasteOf(int64_t columns) {
  return static_cast<double>(ceilDiv(columns, kWide) * kWide) /
         static_cast<double>(columns);
}

/// Chooses the radices of the trips.
class Splitter {
public:
  /// Within a row, the columns of a trip are made of the other trips' radices.
  Splitter(Device device, ElementType type, int64_t length, bool withinRow)
      : length(length), withinRow(withinRow) {
    for (int64_t radix = 1; radix <= std::min(length, kLongestTrip); ++radix)
      if (length % radix == 0 && Tile::fits(device, type, radix, kWide))
        radices.push_back(radix);
  }

  std::vector<int64_t> run() {
    for (trips = withinRow ? 2 : 1; best.empty(); ++trips)
      extend(length, 0);
    return best;
  }

private:
  void extend(int64_t rest, double cost) {
    auto left = static_cast<double>(trips - chosen.size());
    if (cost >= least ||
        static_cast<double>(rest) > std::pow(radices.back(), left))
      return;
    if (left == 0) {
      least = cost;
      best = chosen;
      return;
    }
    for (int64_t radix : radices) {
      if (rest % radix != 0)
        continue;
      double excess =
          std::log2(radix) - std::log2(length) / static_cast<double>(trips);
      double waste =
          !withinRow ? 1
                     : wasteOf(chosen.empty() ? rest / radix : length / rest);
      chosen.push_back(radix);
      extend(rest / radix, cost + waste - 1 + kUnevenness * excess * excess);
      chosen.pop_back();
    }
  }

  int64_t length;
  bool withinRow;
  size_t trips = 0;
  double least = INFINITY;
  std::vector<int64_t> radices, chosen, best;
};

/// The radices, and for each trip but the first its coarse and its fine roots.
std::shared_ptr<const Tables> findTrips(Device device, ElementType type,
                                        int64_t length, bool withinRow) {
  return findTables(
      device, {"trips", type, {length, withinRow}}, [&](Stream &stream) {
        Tables tables{.numbers =
                          Splitter(device, type, length, withinRow).run()};
        int64_t done = tables.numbers.front();
        for (int64_t radix : std::span(tables.numbers).subspan(1)) {
          tables.arrays.push_back(
              makeRoots(stream, type, withinRow ? ceilDiv(done, kWide) : done,
                        radix, {radix * done, 0, withinRow ? kWide : 1}));
          tables.arrays.push_back(makeRoots(stream, type, radix, kWide,
                                            {radix * done, 0, withinRow}));
          done *= radix;
        }
        return tables;
      });
}

/// The axes of a trip's arrays, as transform_columns takes them.
struct Trip {
  Dims shape, fromStrides, toStrides;
};

/// Runs each trip from the output of the one before. `describe` is given the
/// trip's arrays [B, C, N], and its R, M and S.
template <typename Describe>
void runTrips(Stream &stream, const View &x, const View &y, Direction direction,
              double scale, bool withinRow, Describe describe) {
  Device device = stream.device();
  ElementType type = y.type();
  int64_t length = y.shape()[2], done = 1;
  std::shared_ptr trips = findTrips(device, type, length, withinRow);
  Array held;
  View from = x;
  for (size_t i = 0; i < trips->numbers.size(); ++i) {
    int64_t radix = trips->numbers[i];
    bool isLast = i + 1 == trips->numbers.size();
    Array next =
        isLast
            ? Array()
            : Array(stream, type, y.shape(),
                    withinRow ? Dims()
                              : Dims{length * y.shape()[1], 1, y.shape()[1]});
    const View &to = isLast ? y : next.view();
    auto [shape, fromStrides, toStrides] =
        describe(from, to, radix, length / done / radix, done);

    int64_t tiles = ceilDiv(shape[4], kWide);
    View coarse = absent(device, type, {0, radix, tiles, 1});
    Tile tile(device, type, radix, kWide);
    View fine = absent(device, type, {0, kWide});
    if (i > 0) {
      coarse = reinterpret(
          trips->arrays[2 * i - 2], type, {shape[2], radix, tiles, 1},
          {withinRow ? 0 : radix, 1, withinRow ? radix : 0, 1});
      fine = trips->arrays[2 * i - 1];
    }
    kernels::transformColumns(
        stream, reinterpret(from, type, shape, fromStrides), tile.passes(),
        tile.spots(), tile.twiddles(), coarse, fine,
        reinterpret(to, type, shape, toStrides), tile.room(),
        i == 0 ? signOf(direction) : 1, isLast ? signOf(direction) : 1,
        isLast ? scale : 1);
    held = std::move(next);
    from = held;
    done *= radix;
  }
}

} // namespace

Array makeRoots(Stream &stream, ElementType type, int64_t rows, int64_t columns,
                const Powers &powers) {
  Array roots(stream, type, {rows, columns});
  kernels::rootsOfUnity(stream, roots, powers.length, powers.base, powers.step,
                        powers.offset);
  return roots;
}

void transformInTrips(Stream &stream, const View &x, const View &y,
                      Direction direction, double scale) {
  auto describe = [](const View &from, const View &to, int64_t r, int64_t m,
                     int64_t s) -> Trip {
    const Dims &in = from.strides(), &out = to.strides();
    int64_t batch = from.shape()[0], count = from.shape()[1];
    if (s == 1)
      return {{batch, count, 1, r, m},
              {in[0], in[1], 0, m, 1},
              {out[0], out[1], 0, 1, r}};
    if (m == 1)
      return {{batch, count, 1, r, s},
              {in[0], in[1], 0, s, 1},
              {out[0], out[1], 0, s, 1}};
    return {{batch * count, m, 1, r, s},
            {in[1], s, 0, m * s, 1},
            {out[1], r * s, 0, s, 1}};
  };
  forEachBatch(stream.device(), x, y, bytesOf(y.type(), 2 * y.shape()[2]),
               [&](const View &from, const View &to) {
                 runTrips(stream, from, to, direction, scale,
                          /*withinRow=*/true, describe);
               });
}

void transformColumns(Stream &stream, const View &x, const View &y,
                      Direction direction, double scale) {
  auto describe = [](const View &from, const View &to, int64_t r, int64_t m,
                     int64_t s) -> Trip {
    int64_t in = from.strides()[2], out = to.strides()[2];
    return {{from.shape()[0], m, s, r, from.shape()[1]},
            {from.strides()[0], s * in, in, m * s * in, 1},
            {to.strides()[0], r * s * out, out, s * out, 1}};
  };
  auto run = [&](const View &from, const View &to) {
    runTrips(stream, from, to, direction, scale, /*withinRow=*/false, describe);
  };
  if (Tile::fits(stream.device(), y.type(), y.shape()[2], kWide))
    return run(x, y);
  forEachBatch(stream.device(), x, y, bytesOf(y.type(), 2 * y.shape()[2]), run);
}

} // namespace dspk::fft::detail
