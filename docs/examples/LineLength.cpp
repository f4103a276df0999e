// Runs the application's own kernel on the application's own memory.

#include "line_length.dspk.h"

#include <cstdio>

int main() {
  constexpr int64_t kSamples = 4, kChannels = 2, kSteps = 2;
  const float samples[kSamples][kChannels] = {{0, 0}, {1, 5}, {2, 0}, {3, 1}};
  float lengths[kSamples - kSteps][kChannels];

  dspk::Stream stream(dspk::Device::cpu());
  dspk::View x(&samples[0][0], {kSamples, kChannels});
  dspk::View y(&lengths[0][0], {kSamples - kSteps, kChannels});
  kernels::lineLength(stream, x, y, /*W=*/kSteps);

  std::printf("line lengths: %g %g, %g %g\n", lengths[0][0], lengths[0][1],
              lengths[1][0], lengths[1][1]);
}
