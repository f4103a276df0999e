// The test kernel of Mix.h. CMake defines PADDING.

#include "tests/drivers/kernels/Mix.h"

#include <cstring>

using namespace dspk::test;

extern "C" void mix(const std::byte *block, int64_t number, void *) {
  MixParameters parameters = {};
  std::memcpy(&parameters, block + PADDING, kMixParameterBytes);
  for (uint32_t lane = 0; lane < kMixThreads; ++lane) {
    uint64_t i = number * kMixThreads + lane - parameters.skip;
    if (i < parameters.count)
      mixElement(parameters, i);
  }
}
