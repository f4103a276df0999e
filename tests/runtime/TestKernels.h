// The parameter blocks of the kernels in TestKernels.cpp.

#ifndef DSPK_TESTS_RUNTIME_TEST_KERNELS_H
#define DSPK_TESTS_RUNTIME_TEST_KERNELS_H

#include <cstdint>

namespace dspk::test {

/// filter(x: in [T, C], h: in [K], y: out [T + pad - K + 1, C], scale = 1,
/// pad = 0), with a block for each row of y.
struct FilterBlock {
  const float *x;
  const float *h;
  float *y;
  int64_t xRow, xColumn, hStep, yRow, yColumn;
  int64_t samples, channels, taps;
  float scale;
};

/// The kernels over one vector, with a block for each element.
struct VectorBlock {
  void *a;
  int64_t stride;
  int64_t size;
  int16_t step;
};

struct StagedBlock {
  float *a;
  float *workspace;
  int64_t finishing;
};

inline constexpr unsigned kProbeFastMemoryBytes = 1024;

} // namespace dspk::test

#endif // DSPK_TESTS_RUNTIME_TEST_KERNELS_H
