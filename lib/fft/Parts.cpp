#include "lib/fft/Parts.h"

#include "lib/support/Transfers.h"
#include "overlap_save.dspk.h"

#include <cmath>
#include <numbers>

namespace dspk::fft::detail {

/// The first and the last radix, as the kernels' fast cases have them.
static constexpr int64_t kOuterRadix = 16;

/// exp(-2 pi i r c / (rows columns)) at [r, c], in two planes.
static Array uploadRoots(Stream &stream, ElementType real, int64_t rows,
                         int64_t columns) {
  int64_t count = rows * columns;
  double step = -2 * std::numbers::pi / static_cast<double>(count);
  std::vector<double> planes(2 * count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t steps = (i / columns) * (i % columns);
    planes[i] = std::cos(step * static_cast<double>(steps));
    planes[count + i] = std::sin(step * static_cast<double>(steps));
  }
  return uploadReals(stream, planes, real, {2, rows, columns});
}

std::vector<Kernel> PartedFilter::kernels() {
  return {kernels::blockSpectraKernel(), kernels::filterBlocksKernel()};
}

bool PartedFilter::fits(Device device, ElementType real, int64_t length) {
  std::shared_ptr found =
      findTables(device, {"parts fit", real, {length}}, [&](Stream &) {
        auto suits = [&](const VariantInfo &each) {
          return each.layout == "n" + std::to_string(length) &&
                 each.instance == toString(real) &&
                 device.supports(each.target);
        };
        return Tables{
            .numbers = {
                std::ranges::all_of(kernels(), [&](const Kernel &kernel) {
                  return std::ranges::any_of(kernel.variants(), suits);
                })}};
      });
  return found->numbers[0] != 0;
}

PartedFilter::PartedFilter(Stream &stream, const View &taps, int64_t length)
    : stream(stream), blocks(length, taps.shape()[0]),
      twiddles(
          findTables(stream.device(), {"three passes", taps.type(), {length}},
                     [&](Stream &on) {
                       Tables tables;
                       int64_t rest = length / kOuterRadix;
                       tables.arrays.push_back(
                           uploadRoots(on, taps.type(), kOuterRadix, rest));
                       tables.arrays.push_back(uploadRoots(
                           on, taps.type(), rest / kOuterRadix, kOuterRadix));
                       return tables;
                     })),
      parts(stream, taps.type(), {blocks.parts, 2 * length}) {
  int64_t count = taps.shape()[0];
  InputRows row(stream, taps.insertAxis(0), taps.type());
  auto transform = [&](int64_t begin, int64_t end, int64_t taken) {
    // The imaginary parts come from beyond the taps, so are zero.
    kernels::blockSpectra(stream, row, twiddles->arrays[0], twiddles->arrays[1],
                          parts.view().slice(0, begin, end).insertAxis(0),
                          begin * blocks.hop, blocks.hop, count, taken);
  };
  // Only the last part may have more taps than a hop.
  bool overhangs = count > blocks.parts * blocks.hop;
  int64_t regular = blocks.parts - overhangs;
  if (regular > 0)
    transform(0, regular, blocks.hop);
  if (overhangs)
    transform(regular, blocks.parts, blocks.hop + 1);
}

void PartedFilter::run(const View &x, const View &y, int64_t skipped) const {
  auto [length, hop, partCount] = blocks;
  const View &outer = twiddles->arrays[0], &inner = twiddles->arrays[1];
  int64_t count = blocks.countFor(y.shape()[1]);
  Array spectra(stream, y.type(),
                {x.shape()[0], count + partCount - 1, 2 * length});
  kernels::blockSpectra(stream, x, outer, inner, spectra,
                        skipped - length - (partCount - 2) * hop, hop,
                        count * hop, length);
  kernels::filterBlocks(stream, spectra, parts, outer, inner, y, hop);
}

} // namespace dspk::fft::detail
