// A method filters a piece of some channels, as dense rows. The signal is cut
// into such pieces only as far as the method's intermediate arrays require.

#include "lib/fft/OverlapSave.h"

#include "circular.dspk.h"
#include "columns.dspk.h"
#include "dspk/Fft.h"
#include "fir.dspk.h"
#include "lib/fft/Circular.h"
#include "lib/fft/Parts.h"
#include "lib/fft/Spectra.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Samples.h"

#include <bit>
#include <cmath>

namespace dspk::fft::detail {
namespace {

using signal::detail::costOfLaunch;
using signal::detail::countNumbers;
using signal::detail::kCopyCost;
using signal::detail::kShuffleCost;

/// Longer blocks overlap less, and shorter ones transform faster.
constexpr int64_t kPartedLengths[] = {1024, 2048, 4096};
constexpr int64_t kShortestTile = 64;
/// The lengths of tile that are offered, and the most by which frames in trips
/// exceed their taps.
constexpr int kTileLengths = 4;
constexpr int64_t kFrameToTaps = 6;

/// Each piece of a long signal transforms a block again for each part of the
/// filter. This many blocks a part bound that waste, at a cost in memory.
constexpr int64_t kFewestBlocksPerPart = 4;

/// What a complex point costs for each doubling of its transform: in a tile,
/// and in three passes. And what each part of the filter adds to the latter.
constexpr double kTileStage = 7, kPassesStage = 5.5, kPartCost = 20;
/// The kernels that convolveRows() launches, each of which copies its points.
constexpr double kTripLaunches = 7;

enum class Method { Tiles, Parts, Trips, Whole };

struct Choice {
  Method method;
  int64_t length;
};

/// Output t is that of the full convolution at t + `skipped`.
struct Job {
  /// [C, T], [1 or C, K] and [C, T'].
  View x, taps, y;
  std::optional<View> gain;
  int64_t skipped;

  Job(std::span<const View> arrays, int64_t before)
      : x(arrays[0].transpose()),
        taps(arrays[1].rank() == 1 ? arrays[1].insertAxis(0)
                                   : arrays[1].transpose()),
        y(arrays[2].transpose()),
        gain(arrays.size() > 3 ? std::optional(arrays[3]) : std::nullopt),
        skipped(tapCount() - 1 - before) {}

  int64_t tapCount() const { return taps.shape()[1]; }
  int64_t outputs() const { return y.shape()[1]; }
  ElementType sampleType() const { return detail::sampleType(x, y.type()); }
  /// A transform of the whole signal. What wraps around lands on skipped
  /// outputs.
  int64_t wholeLength() const {
    return fastLength(
        std::max(skipped + outputs(), x.shape()[1] + tapCount() - 1 - skipped));
  }
  int64_t hopOf(int64_t length) const { return length - tapCount() + 1; }
  std::optional<CircularTiles> tilesOf(int64_t length) const {
    return CircularTiles::choose(y.device(), sampleType(), y.type(), length,
                                 ceilDiv(outputs(), hopOf(length)));
  }
};

/// Fills `y` from `x`, which are those of the job's channels from `first` on.
using PieceWork = std::function<void(const View &x, const View &y,
                                     int64_t skipped, int64_t first)>;

/// Pieces have a multiple of `step` outputs, and at least `fewest` of those.
void forEachPiece(Stream &stream, const Job &job, int64_t step,
                  int64_t stepBytes, int64_t fewest, const PieceWork &work) {
  int64_t samples = job.x.shape()[1], outputs = job.outputs();
  int64_t unit = std::max(fewestRows(job.x), fewestRows(job.y));
  int64_t most =
      std::max(workspaceBytes(stream.device()) / stepBytes / unit, fewest);
  int64_t total = ceilDiv(outputs, step),
          count = ceilDiv(total, ceilDiv(total, most));
  for (int64_t t = 0; t < outputs; t += count * step) {
    int64_t stop = std::min(outputs, t + count * step);
    int64_t end = std::clamp<int64_t>(stop + job.skipped, 0, samples);
    int64_t begin =
        std::clamp<int64_t>(t + job.skipped - (job.tapCount() - 1), 0, end);
    forEachBatch(
        stream.device(), job.x.shape()[0], unit, count * stepBytes,
        [&](int64_t first, int64_t last) {
          View from = job.x.slice(0, first, last).slice(1, begin, end),
               to = job.y.slice(0, first, last).slice(1, t, stop);
          Array scaled;
          if (job.gain) {
            ElementType type = job.sampleType();
            scaled =
                signal::detail::allocateLike(stream, from.transpose(), type);
            kernels::firScaled(
                stream, from.transpose(), job.gain->slice(0, first, last),
                uploadReals(stream, std::array{1.0}, type, {1}), scaled);
            from = scaled.view().transpose();
          }
          writeRows(stream, to, hasDenseRows(to), [&](const View &rows) {
            work(InputRows(stream, from, job.sampleType()), rows,
                 t + job.skipped - begin, first);
          });
        });
  }
}

/// The spectra of the taps, each found when its channel's turn comes.
class Responses {
public:
  Responses(Stream &stream, const View &taps, int64_t length)
      : stream(stream), taps(taps), length(length) {}

  const View &of(int64_t first, int64_t count) {
    if (taps.shape()[0] > 1)
      held = makeResponse(
          stream, taps.slice(0, first, first + count).insertAxis(0), length);
    else if (held.view().empty())
      held = makeResponse(stream, taps.insertAxis(0), length);
    return held;
  }

private:
  Stream &stream;
  const View &taps;
  int64_t length;
  Array held;
};

void runInTiles(Stream &stream, const Job &job, int64_t length,
                const CircularTiles &tiles) {
  int64_t hop = job.hopOf(length), overlap = length - hop,
          step = 2 * kWide * hop;
  Responses responses(stream, job.taps, length);
  auto work = [&](const View &x, const View &y, int64_t skipped,
                  int64_t first) {
    tiles.run(stream, {x, skipped - overlap, hop, length},
              {responses.of(first, x.shape()[0])}, overlap, hop, y);
  };
  if (hasDenseRows(job.x) && hasDenseRows(job.y) &&
      job.x.type() == job.sampleType() && job.taps.shape()[0] == 1)
    return work(job.x, job.y, job.skipped, 0);
  forEachPiece(
      stream, job, step,
      bytesOf(job.y.type(), 2 * std::min(step, job.outputs() + length)), 1,
      work);
}

void runInParts(Stream &stream, const Job &job, int64_t length) {
  Blocks blocks(length, job.tapCount());
  PartedFilter filter(stream, job.taps.select(0, 0), length);
  forEachPiece(stream, job, 2 * blocks.hop, bytesOf(job.y.type(), 2 * length),
               kFewestBlocksPerPart * blocks.parts,
               [&](const View &x, const View &y, int64_t skipped, int64_t) {
                 filter.run(x, y, skipped);
               });
}

void runInTrips(Stream &stream, const Job &job, int64_t length) {
  int64_t hop = job.hopOf(length), overlap = length - hop;
  Responses responses(stream, job.taps, length);
  forEachPiece(
      stream, job, hop, bytesOf(job.y.type(), 3 * length), 1,
      [&](const View &x, const View &y, int64_t skipped, int64_t first) {
        int64_t channels = x.shape()[0], outputs = y.shape()[1],
                whole = outputs / hop;
        Array frames(stream, x.type(),
                     {channels, ceilDiv(outputs, hop), length});
        cutFrames(stream, {{x, skipped - overlap, hop, length}}, frames);
        Array filtered = convolveRows(stream, frames,
                                      responses.of(first, channels), y.type());
        View kept = filtered.view().slice(2, overlap, length);
        arrange(stream, kept, splitAxis(y, 1, hop));
        if (whole * hop < outputs)
          arrange(stream, kept.select(1, whole),
                  y.slice(1, whole * hop, outputs));
      });
}

void runWhole(Stream &stream, const Job &job) {
  int64_t length = job.wholeLength();
  Responses responses(stream, job.taps, length);
  bool isShared = job.taps.shape()[0] == 1;
  int64_t unit = std::max(fewestRows(job.x), fewestRows(job.y));
  forEachBatch(
      stream.device(), job.x.shape()[0], unit,
      bytesOf(job.y.type(), 3 * length), [&](int64_t first, int64_t last) {
        // Rows that share a response can share a tile.
        size_t added = isShared ? 0 : 1;
        Array filtered =
            convolveRows(stream, job.x.slice(0, first, last).insertAxis(added),
                         responses.of(first, last - first), job.y.type());
        arrange(stream, filtered.view().slice(2, job.skipped, length),
                job.y.slice(0, first, last).insertAxis(added));
      });
}

void run(Stream &stream, const Job &job, const Choice &choice) {
  if (choice.method == Method::Parts)
    return runInParts(stream, job, choice.length);
  if (choice.method == Method::Whole)
    return runWhole(stream, job);
  // A trial's sample may be too short for tiles.
  if (std::optional tiles = choice.method == Method::Tiles
                                ? job.tilesOf(choice.length)
                                : std::nullopt)
    return runInTiles(stream, job, choice.length, *tiles);
  runInTrips(stream, job, choice.length);
}

double estimate(const Job &job, const Choice &choice) {
  auto [method, length] = choice;
  Device device = job.y.device();
  int64_t together = isComplex(job.y.type()) ? 1 : 2;
  double stages = std::log2(length), transforms = 0, each = 0, launches = 2;
  if (method == Method::Parts) {
    Blocks blocks(length, job.tapCount());
    transforms = static_cast<double>(2 * blocks.countFor(job.outputs()) +
                                     blocks.parts - 1);
    each = kPassesStage * stages + kCopyCost +
           kPartCost * static_cast<double>(blocks.parts) / 2;
    launches = 3;
  } else if (method == Method::Tiles) {
    int64_t lanes = device.info().vectorLanes > 1 ? kWide : 1;
    transforms = static_cast<double>(
        2 * ceilDiv(job.outputs(), job.hopOf(length) * together * lanes) *
        lanes);
    // A tile that fills the fast memory has no other at work beside it.
    double share = static_cast<double>(
                       bytesOf(complexType(job.y.type()), length * lanes)) /
                   static_cast<double>(device.info().fastMemoryBytes);
    each = (kTileStage * stages + kCopyCost) * (1 + share);
  } else {
    int64_t frames =
        method == Method::Whole ? 1 : ceilDiv(job.outputs(), job.hopOf(length));
    transforms =
        static_cast<double>(2 * frames) / static_cast<double>(together);
    each = kTileStage * stages + kTripLaunches * kCopyCost;
    launches = kTripLaunches + 3;
  }
  double total =
      transforms * each * static_cast<double>(length * job.x.shape()[0]);
  for (const View &matrix : {job.x, job.y})
    if (!hasDenseRows(matrix))
      total += kShuffleCost * countNumbers(matrix);
  return total * static_cast<double>(sizeOf(realType(job.y.type()))) /
             sizeof(float) +
         launches * costOfLaunch(device);
}

std::vector<Choice> listChoices(const Job &job) {
  Device device = job.y.device();
  int64_t taps = job.tapCount(), whole = job.wholeLength();
  std::vector<Choice> choices;
  int64_t length = std::max(static_cast<int64_t>(std::bit_ceil(
                                static_cast<uint64_t>(taps + taps / 2))),
                            kShortestTile);
  for (int i = 0; i < kTileLengths && length < 2 * (job.outputs() + taps);
       ++i, length *= 2)
    if (job.tilesOf(length))
      choices.push_back({Method::Tiles, length});
  if (!isComplex(job.y.type()) && job.taps.shape()[0] == 1)
    for (int64_t block : kPartedLengths)
      if (PartedFilter::fits(device, job.y.type(), block))
        choices.push_back({Method::Parts, block});
  length = std::max(static_cast<int64_t>(std::bit_floor(
                        static_cast<uint64_t>(kFrameToTaps * taps))),
                    kShortestTile);
  if (length < whole || job.gain)
    choices.push_back({Method::Trips, length});
  if (!job.gain)
    choices.push_back({Method::Whole, whole});
  return choices;
}

} // namespace

std::vector<Plan> overlapSavePlans(Device, const Problem &problem,
                                   int64_t before) {
  std::vector<View> operands;
  for (const Operand &operand : problem.operands)
    operands.push_back(operand.array);
  Job job(operands, before);
  std::vector<Plan> plans;
  for (const Choice &choice : listChoices(job)) {
    constexpr std::string_view kNames[] = {"tiles of ", "blocks of ",
                                           "frames of ", "whole"};
    std::string name(kNames[static_cast<int>(choice.method)]);
    if (choice.method != Method::Whole)
      name += std::to_string(choice.length);
    std::vector used = choice.method == Method::Parts ? PartedFilter::kernels()
                       : choice.method != Method::Tiles
                           ? std::vector{kernels::transformColumnsKernel()}
                           : std::vector{kernels::circularRealKernel(),
                                         kernels::circularComplexKernel()};
    plans.push_back({name, estimate(job, choice), std::move(used),
                     [=](Stream &stream, std::span<const View> arrays) {
                       run(stream, Job(arrays, before), choice);
                     }});
  }
  return plans;
}

} // namespace dspk::fft::detail
