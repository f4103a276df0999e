// Cases for the kernels that slide a window along [T, C].

#include "lib/conformance/Case.h"
#include "lib/conformance/SignalReference.h"

#include <fmt/core.h>

#include <limits>

namespace dspk::conformance {
namespace {

/// Tiles are powers of two, or three times one. With a size one below, at and
/// one above each, every kind of edge tile occurs.
std::vector<int64_t> sizesAroundTiles(int64_t largest) {
  std::vector<int64_t> sizes = {0, 1, 2, 3, 4, 5, 6, 61};
  for (int64_t power = 8; power <= largest; power *= 2)
    for (int64_t tile : {power, power * 3 / 2})
      if (tile <= largest)
        sizes.insert(sizes.end(), {tile - 1, tile, tile + 1});
  std::ranges::sort(sizes);
  return sizes;
}

enum class Padding { None, Causal, Centred, Full, Shifted };

struct Shape {
  int64_t outputs;
  int64_t channels;
  int64_t window;
  Padding padding = Padding::None;
  int64_t filters = 1;
  /// Whether a few samples are huge, NaN or infinite.
  bool hardValues = false;
};

std::vector<Shape> shapesFor(Coverage coverage) {
  using enum Padding;
  if (coverage == Coverage::Tiny)
    return {{5, 3, 2, None, 2}};
  if (coverage == Coverage::Huge)
    return {{135'200, 385, 2}};

  std::vector<Shape> shapes = {{1, 1, 1},
                               {0, 3, 2},
                               {3, 0, 2, Causal},
                               {2, 3, 3, Centred, 2},
                               {61, 2, 4, Full, 3},
                               {3, 61, 61, Shifted},
                               {65, 385, 5, Causal, 2},
                               {385, 9, 33, Full, 7},
                               {150, 35, 7, Centred, 2, true},
                               {700, 3, 70, None, 1, true},
                               {2100, 3, 61, Centred, 6},
                               {280, 132, 36}};
  if (coverage == Coverage::Core)
    return shapes;

  // Each axis is swept while the others cycle through short lists, whose
  // lengths are coprime so that they meet in many combinations.
  size_t turn = 0;
  auto cycle = [&](std::initializer_list<int64_t> list) {
    return list.begin()[turn % list.size()];
  };
  auto add = [&](int64_t outputs, int64_t channels, int64_t window) {
    shapes.push_back({outputs, channels, window, static_cast<Padding>(turn % 5),
                      cycle({1, 2, 1, 3, 1, 1, 4})});
    ++turn;
  };
  for (int64_t outputs : sizesAroundTiles(4096))
    add(outputs, cycle({1, 2, 3, outputs < 300 ? 33 : 5}), cycle({2, 9, 17}));
  for (int64_t channels : sizesAroundTiles(512))
    add(cycle({1, 7, 19, 37}), channels, cycle({1, 3, 10}));
  for (int64_t window : sizesAroundTiles(512))
    if (window > 0)
      add(cycle({3, 35, 70}), cycle({1, 4, 9, 18}), window);
  for (int64_t filters : {0, 5, 6, 7, 8, 9, 13, 17})
    shapes.push_back({37, 9, 5, Centred, filters});

  // Interior tiles, and several chunks of the window, of the largest schedules.
  shapes.insert(shapes.end(), {{600, 530, 9, Centred},
                               {17'000, 9, 19, Causal},
                               {300, 70, 135, Full},
                               {4300, 2, 530, Centred}});
  return shapes;
}

/// Spreads them over times and channels, so that most windows hold none.
void insertHardValues(Tensor &signal) {
  using Limits = std::numeric_limits<double>;
  std::vector<double> hard = {0x1p50, Limits::quiet_NaN(), Limits::infinity(),
                              -Limits::infinity()};
  if (signal.type == ElementType::I16)
    hard = {-32768, 32767, -1, 0};
  else if (signal.type == ElementType::U16)
    hard = {32767, 32768, 32769, 65535};
  size_t gap = signal.values.size() / (hard.size() + 1) + 1;
  for (size_t index = 0; index < hard.size(); ++index)
    signal.values.at((index + 1) * gap) = hard[index];
}

Tensor makeSignal(ElementType type, int64_t samples, const Shape &shape,
                  std::mt19937_64 &bits) {
  Tensor signal = randomTensor(type, {samples, shape.channels}, bits);
  if (shape.hardValues)
    insertHardValues(signal);
  return signal;
}

/// The zeros before and after the signal.
std::pair<int64_t, int64_t> zerosFor(const Shape &shape) {
  int64_t overlap = shape.window - 1;
  switch (shape.padding) {
  case Padding::None:
    break;
  case Padding::Causal:
    return {overlap, 0};
  case Padding::Centred:
    return {overlap - overlap / 2, overlap / 2};
  case Padding::Full:
    return {overlap, std::min(overlap, shape.outputs)};
  case Padding::Shifted:
    return {-2, overlap + 2};
  }
  return {0, 0};
}

Case makeFir(std::string_view kernel, const InstanceInfo &instance,
             const Shape &shape, std::mt19937_64 &bits) {
  bool isBank = kernel == "fir_bank";
  ElementType real = instance.types.back();
  auto [before, after] = zerosFor(shape);
  int64_t samples = shape.outputs + shape.window - 1 - before - after;

  Case test;
  Tensor x = makeSignal(instance.types.front(), samples, shape, bits);
  Tensor h = randomTensor(
      real, isBank ? Dims{shape.filters, shape.window} : Dims{shape.window},
      bits);
  test.name = fmt::format("x {}, h {}, before {}, after {}", toString(x.shape),
                          toString(h.shape), before, after);
  if (kernel == "fir_scaled") {
    Tensor gain = randomTensor(real, {shape.channels}, bits);
    test.outputs.push_back(
        {"y", referenceFir(applyGain(x, gain), h, before, after), 0});
    test.inputs.push_back({"gain", std::move(gain)});
  } else {
    test.outputs.push_back(
        {"y", referenceFir(x, h, before, after), isBank ? 1 : 0});
  }
  test.inputs.push_back({"x", std::move(x), 0});
  test.inputs.push_back({"h", std::move(h)});
  test.numbers = {{"before", before}, {"after", after}};
  return test;
}

Case makeMovingPower(const InstanceInfo &instance, const Shape &shape,
                     std::mt19937_64 &bits) {
  double scale = 1.0 / static_cast<double>(shape.window);
  Tensor z = makeSignal(instance.types.front(),
                        shape.outputs + shape.window - 1, shape, bits);
  Case test;
  test.name = fmt::format("z {}, W {}", toString(z.shape), shape.window);
  test.outputs.push_back(
      {"p", referenceMovingPower(z, shape.window, scale), 0});
  test.inputs.push_back({"z", std::move(z), 0});
  test.numbers = {{"W", shape.window}, {"scale", scale}};
  return test;
}

} // namespace

bool generateSignalCases(std::string_view kernel, const InstanceInfo &instance,
                         Coverage coverage, const CaseSink &sink) {
  bool isFir =
      kernel == "fir" || kernel == "fir_scaled" || kernel == "fir_bank";
  if (!isFir && kernel != "moving_power_direct" &&
      kernel != "moving_power_chunked")
    return false;

  std::mt19937_64 bits;
  for (const Shape &shape : shapesFor(coverage)) {
    Case test = isFir ? makeFir(kernel, instance, shape, bits)
                      : makeMovingPower(instance, shape, bits);
    if (shape.hardValues)
      test.name += ", with extreme values";
    sink(test);
  }
  return true;
}

} // namespace dspk::conformance
