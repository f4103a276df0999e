// One block takes one pass over the signal. More take two, and between them a
// scan of their states, with a launch for each level. But if the recursion
// forgets within a block, the first pass needs only the end of each, and there
// is nothing to scan.

#include "lib/signal/Recursion.h"

#include "dspk/Plan.h"
#include "iir.dspk.h"
#include "lib/signal/Samples.h"

#include <cmath>

namespace dspk::signal::detail {

using dspk::detail::bytesOf;
using dspk::detail::imaginaryPart;
using dspk::detail::realPart;
using dspk::detail::realType;

/// Shorter blocks give a short signal more lanes, and more states to carry.
static constexpr int64_t kShortestBlock = 64;
/// Block lengths that are tried for one that leaves no remainder, which would
/// take a launch of its own. More stray further from the plan's lanes.
static constexpr int64_t kLengthsTried = 8;
/// Blocks that cannot be carried are lengthened up to this. More give slower
/// filters some blocks, and take the host longer to try.
static constexpr int64_t kLongestTried = 1 << 16;
/// The most blocks that start from only their memory. More spare more scans,
/// and leave a longer search for NaN.
static constexpr int64_t kMostForgetting = 1024;
/// Sets of transition matrices that are kept. More serve more lengths of piece
/// without an upload.
static constexpr size_t kTransitionsKept = 64;

/// The steps of a recursion that take about as long as a launch with its
/// arrays, and those of a thread that needs others to hide its latency. More
/// leave longer signals in one block.
static constexpr int64_t kStepsPerLaunch = 350, kSlowStepsPerLaunch = 80;
/// Offering plans takes microseconds, which a signal of fewer elements notices.
static constexpr int64_t kFewestTuned = 1 << 16;
/// The shares of its resident threads that the plans give each worker, the
/// untuned choice first. More hide more latency, and leave more states to
/// carry.
static constexpr double kThreadShares[] = {0.75, 0.375, 1.5, 0.125};

/// The blocks that give the signal `share` of the device's threads.
static int64_t countBlocks(const View &x, double share) {
  const DeviceInfo &info = x.device().info();
  int64_t lanes = info.vectorLanes, channels = x.shape()[1];
  int64_t threads =
      countWorkers(x.device()) *
      static_cast<int64_t>(std::ceil(share * info.residentThreads));
  // Where time is dense, vectors may as well lie across the blocks.
  if (isColumnMajor(x) && channels % lanes != 0)
    return lanes * ceilDiv(threads, channels);
  return ceilDiv(threads, ceilDiv(channels, lanes));
}

/// The length with which the signal has about so many blocks.
static int64_t blockLength(const View &x, int64_t blocks) {
  int64_t samples = x.shape()[0];
  if (blocks == 1 || samples < 2 * kShortestBlock)
    return samples;
  int64_t length = std::max(samples / blocks, kShortestBlock);
  // The lanes of a vector share a cache. They take whole lines, and must not
  // lie so far apart that they evict each other.
  if (x.device().info().vectorLanes > 1) {
    length -= length % 16;
    return length % 128 == 0 ? length - 16 : length;
  }
  // A multiple of 8 starts each block on a whole memory transaction.
  length -= length % 8;
  for (int64_t tried = 0; tried < kLengthsTried; ++tried)
    if (samples % (length + 8 * tried) == 0)
      return length + 8 * tried;
  return length;
}

/// The launches of a scan that carries states to the last of so many blocks.
static int64_t countLevels(int64_t blocks, int64_t radix) {
  int64_t levels = 0;
  for (int64_t span = 1; span < blocks - 1; span *= radix)
    ++levels;
  return levels;
}

Recursion::Cut Recursion::Cut::of(const View &x, int64_t blocks) {
  int64_t length = blockLength(x, blocks);
  int64_t count = x.shape()[0] / length, lanes = x.device().info().vectorLanes;
  // A block beyond the last whole vector would take one to itself.
  return {blocks % lanes == 0 && count > lanes ? count - count % lanes : count,
          length};
}

void Recursion::carry(Stream &stream, const View &ends, const View &transition,
                      const View &longer, int64_t span) const {
  kernels::iirCarry(stream, ends, transition, longer, span);
}

const View &Recursion::transitions(Stream &stream, Powers powers) {
  if (auto found = keptTransitions.find(powers); found != keptTransitions.end())
    return found->second;
  if (keptTransitions.size() >= kTransitionsKept)
    keptTransitions.clear();
  return keptTransitions[powers] = uploadTransitions(stream, powers);
}

std::optional<int64_t> Recursion::memoryWithin(Cut cut) {
  if (cut.count > kMostForgetting)
    return std::nullopt;
  if (!memory && searched < cut.length)
    memory = findMemory(searched = cut.length);
  return memory <= cut.length ? memory : std::nullopt;
}

/// The state in which each block but the last ends, and a spare row.
Array Recursion::scanEnds(Stream &stream, const Blocks &blocks, Powers powers) {
  // The last block is run too, since it fills the same vectors.
  Array ends = blocks.allocateEnds(stream),
        longer = blocks.allocateEnds(stream);
  findEnds(stream, blocks, ends);
  if (powers.count == 0)
    return ends;
  // The host finds these while the device is busy.
  View matrices = transitions(stream, powers);
  const Dims shape = ends.view().shape();
  auto asColumns = [&](const View &states) {
    return states.transpose().reshape({shape[1], shape[0] * shape[2]});
  };
  for (int64_t level = 0, span = shape[2]; level < powers.count;
       ++level, span *= kRadix) {
    carry(stream, asColumns(ends), matrices.select(0, level), asColumns(longer),
          span);
    std::swap(ends, longer);
  }
  return ends;
}

void Recursion::runForgetting(Stream &stream, const Blocks &blocks,
                              int64_t memory) {
  int64_t count = blocks.x.shape()[0], length = blocks.x.shape()[1];
  int64_t first = blocks.backward ? 0 : length - memory;
  Blocks tails = blocks;
  tails.x = blocks.x.slice(1, first, first + memory);
  Array ends = blocks.allocateEnds(stream);
  findEnds(stream, tails, ends);
  filter(stream, blocks, ends.view().slice(0, 0, count - 1));

  View y = blocks.backward ? blocks.y.reverse(1) : blocks.y;
  if (!isComplex(y.type()))
    return kernels::iirSpreadNan(stream, y, blocks.after);
  for (auto part : {realPart, imaginaryPart})
    kernels::iirSpreadNan(stream, part(y), part(blocks.after));
}

Recursion::Blocks::Blocks(const Job &job, Cut cut)
    : Job(job), backward(job.x.strides()[0] == -1) {
  for (View *signal : {&x, &y}) {
    *signal = splitAxis(*signal, 0, cut.length).slice(0, 0, cut.count);
    if (backward)
      *signal = signal->reverse(1);
  }
}

Array Recursion::Blocks::allocateEnds(Stream &stream) const {
  // The scan takes blocks and channels as one axis, so that few channels do not
  // leave its lanes idle.
  int64_t count = x.shape()[0], channels = x.shape()[2];
  return Array(stream, before.type(), {count, before.shape()[0], channels},
               {channels, count * channels, 1});
}

void Recursion::runCut(Stream &stream, const Job &job, Cut cut) {
  int64_t samples = job.x.shape()[0];
  auto powers = [&] {
    return Powers{cut.length, countLevels(cut.count, kRadix)};
  };
  while (cut.count > 2 && !memoryWithin(cut) && !canCarry(stream, powers()))
    cut = {cut.length < kLongestTried ? cut.count / kRadix : 1,
           cut.length * kRadix};
  if (cut.count < 2)
    return filter(stream, Blocks(job, {1, samples}),
                  job.before.insertAxis(0, 0));

  int64_t whole = cut.count * cut.length;
  Blocks blocks(job, cut);
  Array between;
  if (whole < samples)
    blocks.after = between = Array(stream, job.after.type(), job.after.shape());
  if (std::optional memory = memoryWithin(cut))
    runForgetting(stream, blocks, *memory);
  else
    filter(
        stream, blocks,
        scanEnds(stream, blocks, powers()).view().slice(0, 0, cut.count - 1));
  if (whole == samples)
    return;
  Job rest = {job.x.slice(0, whole, samples), job.y.slice(0, whole, samples),
              between, job.after, job.shift};
  runCut(stream, rest, chooseCut(rest));
}

/// Blocks, if they take fewer steps in a row than the whole signal.
Recursion::Cut Recursion::chooseCut(const Job &job) {
  int64_t samples = job.x.shape()[0], channels = job.x.shape()[1];
  Cut whole = {1, samples};
  Device device = job.x.device();
  int64_t stepsPerLaunch = device.info().residentThreads == 1
                               ? kStepsPerLaunch
                               : kSlowStepsPerLaunch;
  if (samples < 4 * stepsPerLaunch)
    return whole;
  Cut cut = Cut::of(job.x, countBlocks(job.x, kThreadShares[0]));
  if (cut.count < 2)
    return whole;

  int64_t lanes = std::max<int64_t>(device.info().vectorLanes * 4 /
                                        bytesOf(realType(job.before.type()), 1),
                                    1);
  int64_t threads = countWorkers(device) * device.info().residentThreads;
  int64_t across = ceilDiv(channels, lanes), vectors = cut.count * across;
  if (isColumnMajor(job.x))
    vectors = std::min(vectors, channels * ceilDiv(cut.count, lanes));
  std::optional memory = memoryWithin(cut);
  int64_t launches = 2 + (memory ? 1 : countLevels(cut.count, kRadix));
  int64_t steps =
      ceilDiv(vectors, threads) * (cut.length + memory.value_or(cut.length)) +
      launches * stepsPerLaunch;
  return steps < ceilDiv(across, threads) * cut.count * cut.length ? cut
                                                                   : whole;
}

void Recursion::runBestCut(Stream &stream, const Job &job) {
  std::vector<Plan> plans;
  std::vector<Cut> cuts;
  // A trial may shorten the signal, so a plan cuts the one that it is given.
  auto offer = [&](std::string name, auto cutOf) {
    if (std::ranges::count(cuts, cutOf(job)) != 0)
      return;
    cuts.push_back(cutOf(job));
    plans.push_back(
        {std::move(name), static_cast<double>(cuts.size()), kernels(),
         [&, cutOf](Stream &, std::span<const View> arrays) {
           Job given = {arrays[0], arrays[1], arrays[2], arrays[3], job.shift};
           runCut(stream, given, cutOf(given));
         }});
  };
  offer("estimated blocks", [&](const Job &given) { return chooseCut(given); });
  auto offerBlocks = [&](int64_t blocks) {
    offer(std::to_string(blocks) + " blocks",
          [blocks](const Job &given) { return Cut::of(given.x, blocks); });
  };
  for (double share : kThreadShares)
    offerBlocks(countBlocks(job.x, share));
  // Where threads need others to hide their latency, one would take seconds.
  if (stream.device().info().residentThreads == 1)
    offerBlocks(1);
  runBestPlan(
      stream,
      {(job.x.strides()[0] == -1 ? "backward " : "") + std::string(name()),
       {{job.x, Access::In, 0},
        {job.y, Access::Out, 0},
        {job.before, Access::In},
        {job.after, Access::Out}}},
      plans);
}

void Recursion::run(Stream &stream, const Job &job) {
  if (job.x.elementCount() < kFewestTuned)
    runCut(stream, job, chooseCut(job));
  else
    runBestCut(stream, job);
}

} // namespace dspk::signal::detail
