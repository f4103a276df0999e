// Smooths a signal on a GPU if there is one, and otherwise on the CPU.

#include <dspk/Error.h>
#include <dspk/Signal.h>

#include <cstdio>

int main() try {
  using namespace dspk;
  std::vector<float> samples = {0, 0, 8, 0, 0}, taps = {0.25, 0.5, 0.25};

  Stream stream(Device::preferred());
  Array x = Array::copyOf(stream, View::of(samples));
  Array h = Array::copyOf(stream, View::of(taps));
  Array y = signal::fir(stream, x, h, {.mode = signal::Mode::Same});
  stream.copy(y, View::of(samples));
  stream.synchronize();

  std::printf("smoothed:");
  for (float sample : samples)
    std::printf(" %g", sample);
  std::printf("\n");
} catch (const dspk::Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
