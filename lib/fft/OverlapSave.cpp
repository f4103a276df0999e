#include "lib/fft/OverlapSave.h"

#include "fir.dspk.h"
#include "lib/fft/Rows.h"
#include "lib/fft/Twiddles.h"
#include "lib/signal/Samples.h"
#include "overlap_save.dspk.h"

namespace dspk::fft::detail {
namespace {

using dspk::detail::ceilDiv;

/// Longer blocks overlap less, and shorter ones transform faster.
constexpr int64_t kBlockLengths[] = {1024, 2048, 4096};

/// Each piece of a long signal transforms a block again for each part of the
/// filter. This many blocks a part bound that waste, at a cost in memory.
constexpr int64_t kFewestBlocksPerPart = 4;

/// Times, in products of the direct kernel. They only guide the untuned choice.
struct Costs {
  /// For a complex point: one transform, and one part of the filter.
  double transform;
  double part;
  /// For a sample that must be moved to or from dense rows.
  double transposition;
  /// For the launches and the filter's spectrum.
  double call;
};
constexpr Costs kCpuCosts = {50, 15, 20, 5e5};
constexpr Costs kGpuCosts = {150, 30, 80, 3e8};

/// How a filter is cut into parts that lie one hop apart.
struct Blocks {
  Blocks(int64_t length, int64_t taps)
      : length(length), hop(std::max(length - taps + 1, length / 2)),
        parts(std::max<int64_t>(ceilDiv(taps - 1, hop), 1)) {}

  /// The complex blocks that give so many outputs.
  int64_t countFor(int64_t outputs) const { return ceilDiv(outputs, 2 * hop); }

  int64_t length;
  int64_t hop;
  int64_t parts;
};

class OverlapSave {
public:
  OverlapSave(Stream &stream, const View &taps, int64_t blockLength);

  /// On rows. Output t is that of the full convolution at t + `skipped`.
  void run(const View &x, const std::optional<View> &gain, const View &y,
           int64_t skipped) const;

private:
  void runPiece(const View &x, const View &y, int64_t skipped) const;
  Array applyGain(const View &counts, const View &gain) const;

  Stream &stream;
  ElementType type;
  int64_t tapCount;
  Blocks blocks;
  const Twiddles &twiddles;
  Array parts;
};

OverlapSave::OverlapSave(Stream &stream, const View &taps, int64_t blockLength)
    : stream(stream), type(taps.type()), tapCount(taps.shape()[0]),
      blocks(blockLength, tapCount),
      twiddles(twiddlesFor(stream.device(), type, blockLength)),
      parts(stream, type, {blocks.parts, 2 * blockLength}) {
  InputRows row(stream, taps.insertAxis(0), type, tapCount);
  auto transform = [&](int64_t begin, int64_t end, int64_t length) {
    // The imaginary parts come from beyond the taps, so are zero.
    kernels::blockSpectra(stream, row, twiddles.outer, twiddles.inner,
                          parts.view().slice(0, begin, end).insertAxis(0),
                          begin * blocks.hop, blocks.hop, tapCount, length);
  };
  // Only the last part may have more taps than a hop.
  bool overhangs = tapCount > blocks.parts * blocks.hop;
  int64_t regular = blocks.parts - overhangs;
  if (regular > 0)
    transform(0, regular, blocks.hop);
  if (overhangs)
    transform(regular, blocks.parts, blocks.hop + 1);
}

Array OverlapSave::applyGain(const View &counts, const View &gain) const {
  Array one = dspk::detail::uploadReals(stream, std::array{1.0}, type, {1});
  Array scaled = signal::detail::allocateLike(stream, counts.transpose(), type);
  kernels::firScaled(stream, counts.transpose(), gain, one, scaled);
  return scaled;
}

void OverlapSave::run(const View &x, const std::optional<View> &gain,
                      const View &y, int64_t skipped) const {
  int64_t samples = x.shape()[1], outputs = y.shape()[1];
  int64_t blockBytes = bytesOf(type, 2 * blocks.length);
  int64_t unit = std::max(fewestRows(x), fewestRows(y));
  int64_t most = std::max(workspaceBytes(stream.device()) / blockBytes / unit,
                          kFewestBlocksPerPart * blocks.parts);
  int64_t total = blocks.countFor(outputs);
  int64_t count = ceilDiv(total, ceilDiv(total, most));

  for (int64_t t = 0; t < outputs; t += 2 * count * blocks.hop) {
    int64_t stop = std::min(outputs, t + 2 * count * blocks.hop);
    int64_t begin = std::max<int64_t>(t + skipped - (tapCount - 1), 0);
    int64_t end = std::min(stop + skipped, samples);
    auto runBatch = [&](int64_t first, int64_t last) {
      View from = x.slice(0, first, last).slice(1, begin, end);
      Array scaled;
      if (gain) {
        scaled = applyGain(from, gain->slice(0, first, last));
        from = scaled.view().transpose();
      }
      runPiece(from, y.slice(0, first, last).slice(1, t, stop),
               t + skipped - begin);
    };
    forEachBatch(stream.device(), x.shape()[0], unit,
                 (count + blocks.parts - 1) * blockBytes, runBatch);
  }
}

void OverlapSave::runPiece(const View &x, const View &y,
                           int64_t skipped) const {
  auto [length, hop, partCount] = blocks;
  int64_t count = blocks.countFor(y.shape()[1]);
  Array spectra(stream, type,
                {x.shape()[0], count + partCount - 1, 2 * length});
  kernels::blockSpectra(stream, InputRows(stream, x, type, x.shape()[1]),
                        twiddles.outer, twiddles.inner, spectra,
                        skipped - length - (partCount - 2) * hop, hop,
                        count * hop, length);
  writeRows(stream, y, [&](const View &rows) {
    kernels::filterBlocks(stream, spectra, parts, twiddles.outer,
                          twiddles.inner, rows, hop);
  });
}

double estimate(Device device, const View &x, const View &y,
                const Blocks &blocks) {
  const Costs &costs = device.isCpu() ? kCpuCosts : kGpuCosts;
  auto count = static_cast<double>(blocks.countFor(y.shape()[1]));
  auto parts = static_cast<double>(blocks.parts);
  double point =
      (2 * count + parts - 1) * costs.transform + count * parts * costs.part;
  double total = point * static_cast<double>(blocks.length * x.shape()[0]);
  for (const View &matrix : {x, y})
    if (!hasDenseRows(matrix))
      total += costs.transposition * static_cast<double>(matrix.elementCount());
  return total + costs.call;
}

} // namespace

std::vector<Plan> overlapSavePlans(Device device, const Problem &problem,
                                   int64_t before) {
  const View &x = problem.operands[0].array, &y = problem.operands[2].array;
  int64_t taps = problem.operands[1].array.shape()[0];
  std::vector<Plan> plans;
  for (int64_t length : kBlockLengths) {
    std::vector used = {kernels::blockSpectraKernel(),
                        kernels::filterBlocksKernel()};
    if (!std::ranges::all_of(used, [&](const Kernel &kernel) {
          return fitsScratch(kernel, device, y.type(), length);
        }))
      continue;
    auto run = [=](Stream &stream, std::span<const View> arrays) {
      OverlapSave(stream, arrays[1], length)
          .run(arrays[0].transpose(),
               arrays.size() > 3 ? std::optional(arrays[3]) : std::nullopt,
               arrays[2].transpose(), taps - 1 - before);
    };
    plans.push_back(
        {"blocks of " + std::to_string(length),
         estimate(device, x.transpose(), y.transpose(), Blocks(length, taps)),
         std::move(used), run});
  }
  return plans;
}

} // namespace dspk::fft::detail
