// Runs the application's own kernel on the application's own memory.

#include "line_length.dspk.h"

#include <cstdio>

int main() {
  constexpr int64_t kSamples = 4, kChannels = 2, kSteps = 2;
  const float x[kSamples][kChannels] = {{0, 0}, {1, 5}, {2, 0}, {3, 1}};
  float y[kSamples - kSteps][kChannels];

  dspk::Stream stream(dspk::Device::cpu());
  kernels::lineLength(stream, dspk::View(&x[0][0], {kSamples, kChannels}),
                      dspk::View(&y[0][0], {kSamples - kSteps, kChannels}),
                      kSteps);

  std::printf("line lengths: %g %g, %g %g\n", y[0][0], y[0][1], y[1][0],
              y[1][1]);
}
