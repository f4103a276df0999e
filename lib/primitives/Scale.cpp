#include "lib/primitives/Scale.h"

#include "dspk/Reduce.h"
#include "lib/primitives/Rows.h"
#include "lib/support/Transfers.h"

#include <cfloat>
#include <cmath>

namespace dspk::primitives::detail {

/// The peak must be this many times the root of the least normal number. More
/// leaves room for smaller differences, and refuses more tables.
static constexpr double kHeadroom = 256;

void checkScale(Stream &stream, std::string_view call, const View &matrix) {
  if (matrix.empty())
    return;
  double least =
             kHeadroom *
             std::sqrt(matrix.type() == ElementType::F32 ? FLT_MIN : DBL_MIN),
         peak = 0;
  auto isSmall = [&](const View &values) {
    return std::ranges::all_of(dspk::detail::downloadReals(stream, values),
                               [&](double value) {
                                 peak = std::max(peak, std::abs(value));
                                 return std::abs(value) < least;
                               });
  };
  if (isSmall(matrix.select(0, 0).select(0, 0)) &&
      isSmall(reduce(stream, Reduction::Max, matrix)) &&
      isSmall(reduce(stream, Reduction::Min, matrix)) && peak > 0)
    reject("{}: no value is above {:.3g}, so squares underflow {}; scale the "
           "points up",
           call, peak, toString(matrix.type()));
}

} // namespace dspk::primitives::detail
