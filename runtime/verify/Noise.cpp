#include "dspk/Verify.h"

namespace dspk::verify {

void randomize(const View &array, std::mt19937_64 &bits,
               std::optional<uint64_t> bound) {
  forEachNumber(array, [&]<typename Number>(Number &number, size_t) {
    if constexpr (std::is_integral_v<Number>)
      number = static_cast<Number>(bound ? bits() % *bound : bits());
    else
      number = static_cast<Number>(static_cast<int64_t>(bits()) * 0x1p-63);
  });
}

} // namespace dspk::verify
