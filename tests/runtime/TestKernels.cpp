// CPU entries such as the compiler emits, with some faulty ones.

#include "TestKernels.h"

#include <pthread.h>
#include <sched.h>

#include <cmath>

using namespace dspk::test;

static void filterRow(const void *parameters, int64_t row, float error,
                      bool backwards = false) {
  const auto &p = *static_cast<const FilterBlock *>(parameters);
  for (int64_t c = 0; c < p.channels; ++c) {
    float sum = 0;
    for (int64_t i = 0; i < p.taps; ++i)
      if (int64_t k = backwards ? p.taps - 1 - i : i; row + k < p.samples)
        sum += p.h[k * p.hStep] * p.x[(row + k) * p.xRow + c * p.xColumn];
    p.y[row * p.yRow + c * p.yColumn] = sum * p.scale * error;
  }
}

template <typename T>
static T &element(const void *parameters, int64_t index) {
  const auto &p = *static_cast<const VectorBlock *>(parameters);
  return static_cast<T *>(p.a)[index * p.stride];
}

extern "C" {

void filter(const void *parameters, int64_t block, void *) {
  filterRow(parameters, block, 1);
}

void filterRounded(const void *parameters, int64_t block, void *) {
  filterRow(parameters, block, 1.000001F);
}

void filterBackwards(const void *parameters, int64_t block, void *) {
  filterRow(parameters, block, 1, /*backwards=*/true);
}

void filterMonic(const void *parameters, int64_t block, void *) {
  const auto &p = *static_cast<const FilterBlock *>(parameters);
  filterRow(parameters, block, p.h[(p.taps - 1) * p.hStep] == 1 ? 1 : NAN);
}

void filterWrong(const void *parameters, int64_t block, void *) {
  filterRow(parameters, block, 1.01F);
}

void filterHalf(const void *parameters, int64_t block, void *) {
  if (block % 2 == 0)
    filterRow(parameters, block, 1);
}

void bump(const void *parameters, int64_t block, void *) {
  element<float>(parameters, block) +=
      static_cast<const VectorBlock *>(parameters)->step;
}

void staged(const void *parameters, int64_t block, void *) {
  const auto &p = *static_cast<const StagedBlock *>(parameters);
  if (p.finishing != 0)
    p.a[block] += p.workspace[block];
  else
    ++p.workspace[block];
}

void writeSize(const void *parameters, int64_t block, void *) {
  element<float>(parameters, block) =
      static_cast<const VectorBlock *>(parameters)->size;
}

/// Writes its thread's id, or 0 if its fast memory is misaligned or shared.
void probe(const void *parameters, int64_t block, void *fastMemory) {
  auto *words = static_cast<volatile int64_t *>(fastMemory);
  constexpr unsigned kWords = kProbeFastMemoryBytes / sizeof(int64_t);
  for (unsigned i = 0; i < kWords; ++i)
    words[i] = block;
  sched_yield();
  bool isSound = reinterpret_cast<uintptr_t>(fastMemory) % 64 == 0;
  for (unsigned i = 0; i < kWords; ++i)
    isSound &= words[i] == block;
  element<uint64_t>(parameters, block) = isSound ? pthread_self() : 0;
}
}
