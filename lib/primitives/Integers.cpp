#include "integers.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"

namespace dspk::primitives::detail {

Array convertIntegers(Stream &stream, const View &x, ElementType type) {
  Array y(stream, type, x.shape());
  // Wrapping gives the same bits with or without a sign.
  View target = isInteger(type) ? asWords(y) : y.view();
  bool fromWide = x.type() == ElementType::I64;
  bool toWide = target.type() == ElementType::I64;
  if (x.type() == ElementType::U64) {
    kernels::unsignedAsDoubles(stream, x, y);
  } else if (fromWide && toWide) {
    stream.copy(x, target);
  } else if (fromWide) {
    kernels::narrowIntegers(stream, x, target);
  } else if (toWide) {
    kernels::widenIntegers(stream, x, target);
  } else {
    kernels::narrowIntegers(
        stream, convertIntegers(stream, x, ElementType::I64), target);
  }
  return y;
}

} // namespace dspk::primitives::detail
