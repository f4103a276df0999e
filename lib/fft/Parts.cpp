#include "lib/fft/Parts.h"

#include "lib/fft/ThreePasses.h"
#include "overlap_save.dspk.h"

namespace dspk::fft::detail {

std::vector<Kernel> PartedFilter::kernels() {
  return {kernels::blockSpectraKernel(), kernels::filterBlocksKernel()};
}

bool PartedFilter::fits(Device device, ElementType real, int64_t length) {
  return std::ranges::all_of(kernels(), [&](const Kernel &kernel) {
    return findThreePasses(kernel, device, real, length) != nullptr;
  });
}

PartedFilter::PartedFilter(Stream &stream, const View &taps, int64_t length)
    : stream(stream), blocks(length, taps.shape()[0]),
      twiddles(findThreePasses(kernels::blockSpectraKernel(), stream.device(),
                               taps.type(), length)),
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
