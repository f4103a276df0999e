// The manual's C++, by page. It is compiled so that the pages stay true, and
// never run; each function's parameters are what its excerpt takes for granted.

#include <dspk/Elementwise.h>
#include <dspk/Fft.h>
#include <dspk/Io.h>
#include <dspk/Pipeline.h>
#include <dspk/Plan.h>
#include <dspk/Resample.h>
#include <dspk/Runtime.h>
#include <dspk/Select.h>
#include <dspk/Signal.h>
#include <dspk/Spectral.h>

#include <algorithm>

using namespace dspk;

// arrays.md

void blank(Stream &stream, const View &x, const View &means) {
  using namespace dspk::arrays;
  dspk::Array scaled = apply(stream, Operation::Multiply, {x, 0.195});
  apply(stream, Operation::Subtract, {scaled, means}, scaled);
  dspk::Array isLarge = apply(stream, Operation::Greater, {scaled, 500});
  assignWhere(stream, isLarge, 0, scaled);
}

// embedding.md

std::vector<float> filter(const std::vector<float> &samples, int64_t channels,
                          const std::vector<float> &taps) {
  using namespace dspk;
  Kernel fir = Pack::load("fir.dspk").kernel("fir");
  Stream stream(Device::preferred());

  int64_t length = samples.size() / channels;
  Array x =
      Array::copyOf(stream, View::of(samples).reshape({length, channels}));
  Array h = Array::copyOf(stream, View::of(taps));
  Argument causal("before", taps.size() - 1);
  OutputInfo output = fir.outputs({x, h, causal}).front();
  Array y(stream, output.type, output.shape);

  fir.launch(stream, {x, h, y, causal});

  std::vector<float> result(y.view().elementCount());
  stream.copy(y, View(result.data(), output.shape));
  stream.synchronize();
  return result;
}

void launchByName(Stream &stream, const Kernel &kernel, const View &x,
                  const View &h, const View &y) {
  kernel.launch(stream, {x, h, y, {"before", 60}, {"scale", 0.5}});
}

void overlap(Device device, Stream &loader, Stream &worker,
             const Kernel &kernel, const Buffer &pinned, const Dims &shape,
             const View &x, const View &y) {
  Event ready(device);
  loader.copy(pinned.view(ElementType::I16, shape), x);
  loader.signal(ready);
  worker.wait(ready);
  kernel.launch(worker, {x, y});
}

void adopt(void *context, void *cudaStream, void *devicePointer, int64_t length,
           int64_t channels) {
  Device device =
      Device::adopt("cuda", context); // or open(), for the primary one
  Stream stream = Stream::adopt(device, cudaStream);
  View x(devicePointer, ElementType::F32, {length, channels}, {}, device);
}

void replay(Stream &stream, const Kernel &first, const Kernel &second,
            const View &state, const View &temporary) {
  RecordedWork step = stream.record([&] {
    first.launch(stream, {state, temporary});
    second.launch(stream, {temporary, state});
  });
  for (int i = 0; i < 1000; ++i)
    stream.replay(step);
}

// fft.md

void transform(Stream &stream, const View &x) {
  Array bins = fft::rfft(stream, x, {.axis = 1, .length = 1024});
}

void frame(Stream &stream, const View &x) {
  using signal::Symmetry, signal::WindowType;
  signal::Framing framing = {
      .window = getWindow({WindowType::Hann}, 256, Symmetry::Periodic),
      .hop = 128,
      .detrend = signal::Detrend::Constant};
  Array power = signal::welch(stream, x, framing, {.rate = 30000});
  Array spectra = signal::stft(stream, x, framing); // [channels, frames, bins]
}

// formats.md

void readRanges(const View &block) {
  std::shared_ptr<dspk::io::Reader> input =
      dspk::io::open("run_g0_t0.imec0.ap.bin");
  dspk::Array second = input->read(0, 30000);
  input->read(30000, block); // Into your own memory, pinned or not.
}

// library.md

void filterCounts(Stream &stream, const int16_t *recording, int64_t samples,
                  const View &taps, const View &gain) {
  View counts(recording, {samples, 385}); // const int16_t *recording
  Array microvolts = signal::fir(stream, counts, taps,
                                 {.mode = signal::Mode::Causal, .gain = gain});
}

// pipelines.md

void preprocess() {
  using namespace dspk::pipeline;

  Pipeline steps{{Filter{.edges = {300, 6000}}, Reference{}, Whiten{}}};
  std::shared_ptr<dspk::io::Reader> result =
      dspk::pipeline::apply(steps, dspk::io::open("run.ap.bin"));
  dspk::Array second = result->read(30000, 30000);
  dspk::io::convert(*result, "clean.npy");
}

// order.md

void measureNoise(Stream &stream, const View &x) {
  Array noise = primitives::medianAbsoluteDeviation(stream, x, /*axis=*/0);
}

// signal.md

void resamplePart(Stream &stream, const View &x, const View &y, int64_t start,
                  int64_t stop) {
  signal::Resampler resampler(stream, signal::Polyphase::design(1, 12),
                              ElementType::F32);
  auto [first, last] = resampler.filter().inputsFor({start, stop});
  first = std::max<int64_t>(first, 0);
  last = std::min(last, x.shape()[0]);
  resampler.apply(x.slice(0, first, last), y,
                  {.firstInput = first, .firstOutput = start});
}

// tuning.md

void withoutMeasuring() {
  dspk::ScopedTuningMode interactive(dspk::TuningMode::Cached);
}

void announceWork(Stream &stream, int64_t steps, void process(int64_t)) {
  WorkAhead work(stream.device());
  for (int64_t step = 0; step < steps; ++step) {
    work.beginStep(/*following=*/steps - 1 - step);
    process(step);
  }
}

void choosePlan(Stream &stream, const View &z, const View &p, int64_t window,
                const Kernel &direct, const Kernel &chunked,
                const decltype(Plan::run) &runDirect,
                const decltype(Plan::run) &runChunked) {
  Problem problem{"moving_power",
                  {{z, Access::In, /*sampleAxis=*/0}, {p, Access::Out, 0}},
                  /*sizes=*/{window}};
  Plan plans[] = {{"direct", /*estimate=*/1.0 * window, {direct}, runDirect},
                  {"chunked", 12.0, {chunked}, runChunked}};
  runBestPlan(stream, problem, plans);
}
