#include "lib/primitives/Ranks.h"

#include "lib/primitives/Rows.h"
#include "lib/support/Transfers.h"
#include "ranks.dspk.h"

#include <bit>

namespace dspk::primitives::detail {

using dspk::detail::findTables;
using dspk::detail::Tables;
using dspk::detail::upload;

/// What rank_numbers takes for the median, in place of a QuantileMethod.
constexpr int64_t kMedianMethod = 5;

Statistic medianOf(int64_t length, bool lower) {
  return {(length - 1) / 2,
          lower || length % 2 == 1 ? Blend::Lower : Blend::Mean};
}

Statistic quantileOf(int64_t length, double fraction, QuantileMethod method) {
  double position = static_cast<double>(length - 1) * fraction;
  auto rank = static_cast<int64_t>(position);
  double excess = position - static_cast<double>(rank);
  auto between = [&](double weight) {
    return weight < 0.5 ? Statistic{rank, Blend::Upward, weight}
                        : Statistic{rank, Blend::Downward, 1 - weight};
  };
  switch (method) {
  case QuantileMethod::Linear:
    return between(excess);
  case QuantileMethod::Lower:
    return {rank, Blend::Lower};
  case QuantileMethod::Higher:
    return {rank + (excess > 0), Blend::Lower};
  case QuantileMethod::Midpoint:
    return between(excess > 0 ? 0.5 : 0);
  case QuantileMethod::Nearest:
    return {rank + (excess > 0.5 || (excess == 0.5 && rank % 2 == 1)),
            Blend::Lower};
  }
  reject("quantiles: {} is not a method", static_cast<int>(method));
}

Ranks::Ranks(Device device, ElementType real,
             std::span<const Statistic> statistics) {
  int64_t count = std::ssize(statistics);
  if (count == 1) {
    table = View(static_cast<const void *>(nullptr), ElementType::I64,
                 {3, 1, 0}, {}, device);
    only = statistics[0];
    return;
  }
  std::vector<double> numbers;
  for (const Statistic &each : statistics)
    numbers.insert(numbers.end(),
                   {static_cast<double>(each.rank),
                    static_cast<double>(each.blend), each.weight});
  cached = findTables(device, {"ranks", real, {}, numbers}, [&](Stream &on) {
    std::vector<int64_t> words(3 * count);
    for (int64_t q = 0; q < count; ++q) {
      auto [rank, blend, weight] = statistics[q];
      words[q] = rank;
      words[count + q] = static_cast<int64_t>(blend);
      words[2 * count + q] =
          real == ElementType::F64
              ? std::bit_cast<int64_t>(weight)
              : std::bit_cast<int32_t>(static_cast<float>(weight));
    }
    Tables tables;
    tables.arrays.push_back(upload(on, words, {3, count, 1}));
    return tables;
  });
  table = cached->arrays[0];
}

Ranks::Ranks(Stream &stream, const View &rows,
             std::span<const double> fractions,
             std::optional<QuantileMethod> method)
    : storage(stream, ElementType::I64,
              {3, std::ssize(fractions), rows.shape()[0]}) {
  table = storage;
  if (table.empty() || rows.empty())
    return;
  Array nans(stream, ElementType::I64, {rows.shape()[0]});
  if (isColumnMajor(rows)) {
    kernels::countFewNans(stream, rows.transpose(), nans);
  } else {
    stream.zero(nans);
    kernels::countNans(stream, rows, nans,
                       cutRows(stream.device(), rows).units);
  }
  cached = findTables(
      stream.device(), {"fractions", ElementType::F64, {}, fractions},
      [&](Stream &on) {
        Tables tables;
        tables.arrays.push_back(Array::copyOf(on, View::of(fractions)));
        return tables;
      });
  kernels::rankNumbers(stream, nans, cached->arrays[0], table,
                       method ? static_cast<int64_t>(*method) : kMedianMethod,
                       rows.type() == ElementType::F32, rows.shape()[1]);
}

} // namespace dspk::primitives::detail
