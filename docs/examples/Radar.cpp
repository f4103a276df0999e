// A pulse-Doppler radar's chain, inside an application that owns its data: it
// finds two targets whose echoes are weaker than the noise.

#include "threshold.dspk.h"

#include <dspk/Error.h>
#include <dspk/Fft.h>
#include <dspk/Signal.h>

#include <cstdio>
#include <numbers>
#include <random>

using namespace dspk;
using Samples = std::vector<std::complex<float>>;

namespace {

constexpr int64_t kPulses = 64, kGates = 2048, kChirpLength = 128;

/// The noise at a cell is judged from so many gates on either side of it, after
/// a few that its own echo may reach.
constexpr int64_t kTraining = 32, kGuard = 4;
/// Times the noise's power. Less finds weaker targets, and more false ones.
constexpr float kThreshold = 30;

struct Target {
  int64_t gate;
  int64_t doppler;
};

std::complex<float> phasor(double turns) {
  return std::complex<float>(std::polar(1.0, 2 * std::numbers::pi * turns));
}

/// Sweeps the whole band.
Samples makeChirp() {
  Samples chirp;
  for (int64_t n = -kChirpLength / 2; n < kChirpLength / 2; ++n)
    chirp.push_back(phasor(static_cast<double>(n * n) / (2 * kChirpLength)));
  return chirp;
}

/// Stands for the receiver: [pulses, gates] of noise and faint echoes.
Samples receive(const Samples &chirp, std::initializer_list<Target> targets) {
  std::mt19937 engine(1);
  std::normal_distribution<float> noise;
  Samples echoes(kPulses * kGates);
  for (std::complex<float> &sample : echoes)
    sample = {noise(engine), noise(engine)};
  for (auto [gate, doppler] : targets)
    for (int64_t pulse = 0; pulse < kPulses; ++pulse) {
      std::complex<float> echo =
          0.2F * phasor(static_cast<double>(doppler * pulse) / kPulses);
      for (int64_t n = 0; n < kChirpLength; ++n)
        echoes[pulse * kGates + gate + n] += echo * chirp[n];
    }
  return echoes;
}

/// Queues the whole chain. Returns [Doppler bins, gates], nonzero at targets.
Array detect(Stream &stream, const View &echoes, const View &matchedFilter) {
  Array compressed = signal::convolve(stream, echoes, matchedFilter,
                                      {.mode = signal::Mode::Valid, .axis = 1});
  Array map = fft::fft(stream, compressed, {.axis = 0});
  Array noise = signal::movingPower(stream, map, kTraining, {.axis = 1});
  Array hits(stream, ElementType::U8, map.view().shape());
  radar::threshold(stream, map, noise, hits, kTraining, kGuard, kThreshold);
  return hits;
}

} // namespace

int main() try {
  Samples chirp = makeChirp();
  Samples echoes = receive(chirp, {{300, 5}, {1200, 40}});
  Samples matched(chirp.rbegin(), chirp.rend());
  for (std::complex<float> &tap : matched)
    tap = std::conj(tap);

  Stream stream(Device::preferred());
  Array hits =
      detect(stream,
             Array::copyOf(stream, View::of(echoes).reshape({kPulses, kGates})),
             Array::copyOf(stream, View::of(matched)));

  const Dims &shape = hits.view().shape();
  std::vector<uint8_t> found(hits.view().elementCount());
  stream.copy(hits, View::of(found).reshape(shape));
  stream.synchronize();

  std::printf("targets:");
  for (int bin = 0; bin < shape[0]; ++bin)
    for (int gate = 0; gate < shape[1]; ++gate)
      if (found[bin * shape[1] + gate] != 0)
        std::printf(" (gate %d, bin %d)", gate, bin);
  std::printf(".\n");
} catch (const Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
