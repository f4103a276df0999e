// The shortest useful program. The benchmark times its whole life.

#include "dspk/Signal.h"

int main() {
  using namespace dspk;
  constexpr int64_t kSamples = 1000, kChannels = 16, kTaps = 61;
  std::vector<float> x(kSamples * kChannels, 1), taps(kTaps, 1);
  Stream stream(Device::cpu());
  Array y = signal::fir(stream, View::of(x).reshape({kSamples, kChannels}),
                        View::of(taps), {.mode = signal::Mode::Valid});
  return *y.view().data<float>() == kTaps ? 0 : 1;
}
