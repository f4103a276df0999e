// Random numbers that are the same with every standard library.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_RANDOM_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_RANDOM_H

#include <cstdint>
#include <random>

namespace dspk::compiler {

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t bits() { return engine(); }
  /// From 0 to `most`, both included.
  uint64_t upTo(uint64_t most) {
    return most == UINT64_MAX ? bits() : bits() % (most + 1);
  }
  double between(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(bits() >> 11);
  }

private:
  std::mt19937_64 engine;
};

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_RANDOM_H
