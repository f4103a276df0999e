#include "lib/fft/Spectra.h"

#include "frames.dspk.h"
#include "lib/fft/Transform.h"
#include "spectra.dspk.h"

namespace dspk::fft::detail {

/// The frames that one partial sum takes at most. More leave fewer sums, but a
/// steady tone's terms all round one way.
static constexpr int64_t kLongestRun = 256;
/// Sums are cut until each lane of the device has so many points of their
/// tiles. More even out the load, and leave more sums to add up.
static constexpr int64_t kPointsPerLane = 16;

struct SpectrumTiles::Launch {
  int64_t bins, summed = 0;
  std::optional<View> spectra, power, sums;
  int64_t runs = 1, mirrored = 0;
  double sign = 1, scale = 1;
};

static View orAbsent(Device device, const std::optional<View> &array,
                     ElementType type, const Dims &shape) {
  return array ? *array : absent(device, type, shape);
}

void cutFrames(Stream &stream, const WindowedFrames &input, const View &y) {
  const auto &[signals, first, hop, width] = input.frames;
  kernels::cutFrames(
      stream, signals,
      orAbsent(y.device(), input.window, realType(y.type()), {0}),
      orAbsent(y.device(), input.levels, y.type(), {y.shape()[0], 2, 0}), y,
      first, hop, width);
}

std::optional<SpectrumTiles> SpectrumTiles::choose(Device device,
                                                   ElementType type,
                                                   int64_t length,
                                                   int64_t count) {
  bool isReal = !isComplex(type);
  if (isReal && length % 2 != 0)
    return std::nullopt;
  int64_t points = isReal ? length / 2 : length;
  if (std::optional width =
          Tile::chooseWidth(device, type, points, count,
                            isReal ? kRealTripCost : kComplexTripCost))
    return SpectrumTiles(device, type, points, *width);
  return std::nullopt;
}

void SpectrumTiles::run(Stream &stream, const WindowedFrames &input,
                        const Launch &launch) const {
  Device device = stream.device();
  const auto &[signals, first, hop, samples] = input.frames;
  int64_t batch = signals.shape()[0];
  ElementType real = realType(type), complex = complexType(type);
  std::shared_ptr roots =
      isComplex(type)
          ? nullptr
          : findUntanglingRoots(device, type, 2 * points, 2 * points);
  (isComplex(type) ? kernels::complexSpectra : kernels::realSpectra)(
      stream, signals, orAbsent(device, input.window, real, {0}),
      orAbsent(device, input.levels, type, {batch, 2, 0}), tile.passes(),
      tile.spots(), tile.twiddles(),
      roots ? roots->arrays[0].view() : absent(device, complex, {1, 0}),
      orAbsent(device, launch.spectra, complex, {batch, 0, launch.bins}),
      orAbsent(device, launch.power, real, {batch, 0, launch.bins}),
      orAbsent(device, launch.sums, real, {0, batch, launch.bins, width}),
      points, tile.room(), launch.summed, samples, first, hop, launch.runs,
      launch.mirrored, launch.sign, launch.scale);
}

void SpectrumTiles::writeBins(Stream &stream, const WindowedFrames &input,
                              const View &bins, Direction direction,
                              double scale) const {
  run(stream, input,
      {.bins = bins.shape()[2],
       .spectra = bins,
       .sign = signOf(direction),
       .scale = scale * factor()});
}

void SpectrumTiles::writePower(Stream &stream, const WindowedFrames &input,
                               const View &power, int64_t mirrored,
                               double scale) const {
  run(stream, input,
      {.bins = power.shape()[2],
       .power = power,
       .mirrored = mirrored,
       .scale = scale * factor() * factor()});
}

std::pair<Array, double> SpectrumTiles::sumPower(Stream &stream,
                                                 const WindowedFrames &input,
                                                 int64_t count,
                                                 int64_t bins) const {
  int64_t batch = input.frames.signals.shape()[0],
          tiles = ceilDiv(count, width);
  int64_t wanted =
      std::max(countWorkers(stream.device()),
               kPointsPerLane * countLanes(stream.device()) / (points * width));
  int64_t runs = std::min(ceilDiv(tiles, ceilDiv(wanted, batch)), kLongestRun);
  Array sums(stream, realType(type),
             {ceilDiv(tiles, runs), batch, bins, width});
  run(stream, input,
      {.bins = bins, .summed = count, .sums = sums.view(), .runs = runs});
  return {std::move(sums), factor() * factor()};
}

} // namespace dspk::fft::detail
