// A plan is a number of lanes, which are blocks of time times channels. One
// block takes one pass over the signal. More take two, and between them a
// scan of their states, with a launch for each level.

#include "lib/signal/Cascade.h"

#include "dspk/Plan.h"
#include "iir.dspk.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Rounding.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/PerThread.h"

#include <cmath>
#include <limits>

namespace dspk::signal::detail {

/// The counts of sections that iir.mlir has fast cases for. More would save
/// arithmetic on filters between them, and multiply the variants.
static constexpr int64_t kFewSections = 3;
static constexpr int64_t kMostSections = 5;

/// Where each part starts in a row of the table: the kernels' coefficients, the
/// steady state, and the matrices from and to SciPy's state.
enum Column : int64_t {
  kSteady = 5,
  kFromSciPy = 7,
  kToSciPy = 11,
  kColumns = 15
};

/// The most by which F32's rounding may be magnified. Errors then stay near
/// 1e-5 of the peak; more would spare more filters F64, and come closer to
/// 1e-4.
static constexpr double kMostRoundingGain = 512;
/// A filter that passes less of a constant removes a drift. A higher limit
/// takes F64 for more filters whose results would have drowned the rounding.
static constexpr double kLeastLevelGain = 0.1;
/// The samples that are held as F64 at once. More take fewer launches.
static constexpr int64_t kWidenedSamples = 1 << 24;

/// Shorter blocks give a short signal more lanes, and more states to carry.
static constexpr int64_t kShortestBlock = 64;
/// The factor by which each launch of iir_carry lengthens its span.
static constexpr int64_t kRadix = 4;
/// Block lengths that are tried for one that leaves no remainder, which would
/// take a launch of its own. More stray further from the plan's lanes.
static constexpr int64_t kLengthsTried = 8;
/// Transition matrices that a cascade keeps. More serve more lengths of piece
/// without an upload.
static constexpr size_t kTransitionsKept = 64;

/// The lanes that the plans give each worker, the untuned choice first. More
/// hide more latency, and leave more states to carry.
static constexpr int64_t kCpuLanes[] = {16, 8, 64, 384};
static constexpr int64_t kGpuLanes[] = {768, 384, 1536, 128};

/// Channels that would leave over half of the widest vector empty make way for
/// so many blocks of time, at the cost of a second pass.
static constexpr int64_t kCpuVector = 16;

/// The sections in the next pass, when `left` remain.
static int64_t nextPass(int64_t left) {
  return left <= kFewSections || left == 2 * kFewSections ? kFewSections
                                                          : kMostSections;
}

/// States are rounded to the precision of this, which is where subnormal
/// products begin: far below any signal that the type can hold well.
static double tinyOf(ElementType type) {
  return type == ElementType::F32 ? 0x1p-80 : 0x1p-900;
}

/// Refuses an order that ruins even F64, where another would not.
static void checkGivenOrder(std::string_view call,
                            std::span<const Section> given, double gain) {
  // F64 has 29 bits more. The bound is loose, so a near miss does not count.
  constexpr double kMostInDouble = kMostRoundingGain * 0x1p29,
                   kClearGain = 1000;
  if (gain > kMostInDouble &&
      gain >
          kClearGain *
              roundingGains(toDeltaForm(call, given, Order::Best)).arithmetic)
    dspk::detail::reject(
        "{}: in the order that a state needs, these sections lose all "
        "precision; "
        "filter the pieces with IirFilter, which may reorder them",
        call);
}

namespace {
struct Design {
  std::vector<Section> given;
  Order order = Order::Best;
  std::vector<DeltaSection> sections;
  RoundingGains gains;
};
} // namespace

/// Each thread keeps its last, since finding one takes as long as a short call.
static const Design &designOf(std::string_view call,
                              std::span<const Section> given, Order order) {
  auto &last = dspk::detail::perThread<Design>();
  if (given.empty() || order != last.order ||
      !std::ranges::equal(given, last.given)) {
    std::vector sections = toDeltaForm(call, given, order);
    RoundingGains gains = roundingGains(sections);
    if (order == Order::Given)
      checkGivenOrder(call, given, gains.arithmetic);
    last = {{given.begin(), given.end()}, order, std::move(sections), gains};
  }
  return last;
}

Cascade::Cascade(std::string_view call, Stream stream,
                 std::span<const Section> given, const Use &use)
    : call(call), stream(std::move(stream)), given(std::ssize(given)) {
  const Design &design =
      designOf(call, given, use.exchanged ? Order::Given : Order::Best);
  sections = design.sections;
  ElementType type = use.type;
  if (type == ElementType::F32) {
    RoundingGains gains = design.gains;
    bool removesDrift = use.drifts && std::abs(levelGain()) < kLeastLevelGain;
    if (gains.arithmetic > kMostRoundingGain || removesDrift ||
        use.exchanged == ElementType::F64)
      type = ElementType::F64;
    // With SciPy's states there are no levels, so an offset may be handed over.
    widensSignals =
        type == ElementType::F64 && this->given > kMostSections &&
        (gains.handover > kMostRoundingGain || removesDrift || use.exchanged);
  }

  std::vector<std::array<double, 2>> steady;
  if (hasSteadyState(sections))
    steady = detail::steadyState(sections);
  int64_t padded = 0;
  while (padded < this->given)
    padded += nextPass(this->given - padded);
  sections.resize(padded);
  steady.resize(padded);

  std::vector<double> rows;
  for (int64_t i = 0; i < padded; ++i) {
    const DeltaSection &s = sections[i];
    double up = s.scale, down = 1 / s.scale;
    if (type == ElementType::F32) // Else a state of zero would become NaN.
      up = std::min<double>(up, std::numeric_limits<float>::max());
    rows.insert(rows.end(), {s.b0, s.b1, s.b2, -s.a1, -s.a2});
    rows.insert(rows.end(), steady[i].begin(), steady[i].end());
    rows.insert(rows.end(), {up, 0, up, up, down, 0, -down, down});
  }
  table = uploadReals(this->stream, rows, type, {padded, kColumns});
}

void Cascade::requireSteadyState() const {
  detail::requireSteadyState(call, std::span(sections).first(given));
}

double Cascade::levelGain() const {
  double gain = 1;
  for (const DeltaSection &section : std::span(sections).first(given))
    gain *= section.b2 / section.a2;
  return gain;
}

bool Cascade::blocksLevel() const {
  return sections[0].blocksLevel() &&
         hasSteadyState(std::span(sections).first(given));
}

Cascade::Beginning Cascade::begin(const View &x, Start start, int64_t padding) {
  Beginning beginning{Array(stream, stateType(), {x.shape()[1]}),
                      allocateState(x.shape()[1])};
  kernels::iirBegin(stream, x, table.view().slice(1, kSteady, kFromSciPy),
                    beginning.levels, beginning.state, padding,
                    start == Start::Steady);
  return beginning;
}

View Cascade::noLevels() const { return noArray(stream.device(), stateType()); }

Array Cascade::allocateState(int64_t channels) {
  return Array(stream, stateType(), {std::ssize(sections), 2, channels});
}

Array Cascade::mapState(const View &from, int64_t column) {
  int64_t width = from.shape()[1];
  View map = table.view().slice(1, column, column + 2 * width);
  Array state = allocateState(from.shape()[2]);
  kernels::iirMapState(stream, from, splitAxis(map, 1, width), state);
  return state;
}

Array Cascade::restingState(int64_t channels) {
  Array state = allocateState(channels);
  stream.zero(state);
  return state;
}

Array Cascade::steadyState(const View &samples) {
  requireSteadyState();
  return mapState(samples.insertAxis(0).insertAxis(0, given), kSteady);
}

Array Cascade::fromSciPy(const View &zi) {
  if (!isComplex(zi.type()) || isInterleaved(zi))
    return mapState(asRealChannels(zi), kFromSciPy);
  Array dense(stream, zi.type(), zi.shape());
  arrange(stream, zi, dense);
  return fromSciPy(dense);
}

void Cascade::toSciPy(const View &state, const View &zf) {
  if (isComplex(zf.type()) && !isInterleaved(zf)) {
    Array dense(stream, zf.type(), zf.shape());
    toSciPy(state, dense);
    return arrange(stream, dense, zf);
  }
  View map = table.view().slice(0, 0, given).slice(1, kToSciPy, kColumns);
  kernels::iirMapState(stream, state, splitAxis(map, 1, 2), asRealChannels(zf));
}

View Cascade::coefficientsOf(const Pass &pass) const {
  return table.view()
      .slice(0, pass.first, pass.first + pass.count)
      .slice(1, 0, kSteady);
}

/// The matrices for 1, kRadix, kRadix^2 and so on blocks, in one upload.
View Cascade::transitionsOf(const Pass &pass, int64_t length, int64_t levels) {
  std::tuple key(pass.first, length, levels);
  if (auto found = transitions.find(key); found != transitions.end())
    return found->second;
  std::vector<double> matrices =
      transitionPowers(std::span(sections).subspan(pass.first, pass.count),
                       length, kRadix, levels);
  for (double &element : matrices)
    if (std::abs(element) < tinyOf(stateType()))
      element = 0;
  return transitions[key] =
             uploadReals(stream, matrices, stateType(),
                         {levels, 2 * pass.count, 2 * pass.count});
}

/// Whether the kernels should step backward through views that run forward.
static bool isBackward(const View &x) { return x.strides()[0] == -1; }

/// The whole blocks of `signal`, as [B, L, C].
static View blocksOf(const View &signal, int64_t length, bool backward) {
  View blocks = splitAxis(signal, 0, length);
  return backward ? blocks.reverse(1) : blocks;
}

void Cascade::filterBlocks(const Pass &pass, int64_t length, const View &ends) {
  bool backward = isBackward(pass.x);
  kernels::iirFilter(stream, blocksOf(pass.x, length, backward),
                     pass.shift.levels, coefficientsOf(pass), pass.before, ends,
                     blocksOf(pass.y, length, backward), pass.after, backward,
                     tinyOf(stateType()), pass.shift.removed,
                     pass.shift.restored);
}

/// The state in which each block but the last ends, and a spare row.
Array Cascade::findEnds(const Pass &pass, int64_t length) {
  bool backward = isBackward(pass.x);
  View blocks = blocksOf(pass.x, length, backward);
  Dims shape = {blocks.shape()[0], 2 * pass.count, blocks.shape()[2]};
  int64_t needed = shape[0] - 1, levels = 0;
  for (int64_t span = 1; span < needed; span *= kRadix)
    ++levels;

  // The last block is run too, since it fills the same vectors.
  Array ends(stream, stateType(), shape), longer(stream, stateType(), shape);
  kernels::iirEnds(stream, blocks, pass.shift.levels, coefficientsOf(pass),
                   pass.before, ends, backward, tinyOf(stateType()),
                   pass.shift.removed);
  // The host finds these while the device is busy.
  View matrices = levels == 0 ? View() : transitionsOf(pass, length, levels);
  for (int64_t level = 0, span = 1; level < levels; ++level, span *= kRadix) {
    kernels::iirCarry(stream, ends, matrices.select(0, level), longer, span);
    std::swap(ends, longer);
  }
  return ends;
}

void Cascade::runInBlocks(const Pass &pass, int64_t length) {
  int64_t samples = pass.x.shape()[0], blocks = samples / length;
  if (blocks < 2)
    return filterBlocks(pass, samples, pass.before.insertAxis(0, 0));

  Array all = findEnds(pass, length);
  View ends = all.view().slice(0, 0, blocks - 1);
  int64_t whole = blocks * length;
  if (whole == samples)
    return filterBlocks(pass, length, ends);

  Array between(stream, stateType(), pass.after.shape());
  Pass most = pass, rest = pass;
  most.after = rest.before = between;
  rest.x = pass.x.slice(0, whole, samples);
  rest.y = pass.y.slice(0, whole, samples);
  filterBlocks(most, length, ends);
  runInBlocks(rest, samples - whole);
}

/// The length of block that gives the signal about so many lanes.
static int64_t blockLength(const View &x, int64_t lanes) {
  int64_t samples = x.shape()[0], blocks = ceilDiv(lanes, x.shape()[1]);
  if (blocks == 1 || samples < 2 * kShortestBlock)
    return samples;
  int64_t length = std::max(samples / blocks, kShortestBlock);
  // An odd number of cache lines keeps the blocks from evicting each other.
  if (x.device().isCpu())
    return (length - 16) / 32 * 32 + 16;
  // A multiple of 8 starts each block on a whole memory transaction.
  length -= length % 8;
  for (int64_t tried = 0; tried < kLengthsTried; ++tried)
    if (samples % (length + 8 * tried) == 0)
      return length + 8 * tried;
  return length;
}

void Cascade::runBest(const Pass &pass) {
  Device device = stream.device();
  std::vector<Plan> plans;
  std::vector<int64_t> lengths;
  auto offer = [&](int64_t lanes) {
    int64_t length = blockLength(pass.x, lanes);
    if (std::ranges::count(lengths, length) != 0)
      return;
    lengths.push_back(length);
    plans.push_back({std::to_string(lanes) + " lanes",
                     static_cast<double>(lengths.size()),
                     {kernels::iirFilterKernel(), kernels::iirEndsKernel(),
                      kernels::iirCarryKernel()},
                     [&, lanes](Stream &, std::span<const View> arrays) {
                       runInBlocks({pass.first, pass.count, arrays[0],
                                    arrays[1], arrays[2], arrays[3],
                                    pass.shift},
                                   blockLength(arrays[0], lanes));
                     }});
  };
  if (int64_t channels = pass.x.shape()[1];
      device.isCpu() && channels < kCpuVector / 2)
    offer(kCpuVector * channels * countWorkers(device));
  for (int64_t lanes : device.isCpu() ? std::span<const int64_t>(kCpuLanes)
                                      : std::span<const int64_t>(kGpuLanes))
    offer(lanes * countWorkers(device));
  // A GPU thread would take seconds over a long signal.
  if (device.isCpu())
    offer(1);
  runBestPlan(stream,
              {isBackward(pass.x) ? "backward iir" : "iir",
               {{pass.x, Access::In, 0},
                {pass.y, Access::Out, 0},
                {pass.before, Access::In},
                {pass.after, Access::Out}}},
              plans);
}

/// `array`, reversed in time if `model` is.
static View directedLike(const View &model, const View &array) {
  return model.strides()[0] < 0 ? array.reverse(0) : array;
}

void Cascade::runPasses(const View &x, const View &y, Array &state,
                        const Shift &shift) {
  int64_t total = std::ssize(sections);
  Array next(stream, stateType(), state.view().shape()), input;
  for (int64_t first = 0, count = 0; first < total; first += count) {
    count = nextPass(given - first);
    auto rowsOf = [&](const View &all) {
      return all.slice(0, first, first + count)
          .reshape({2 * count, x.shape()[1]});
    };
    bool isFirst = first == 0, isLast = first + count == total;
    Array output = isLast ? Array() : allocateLike(stream, y, y.type());
    runBest({first,
             count,
             isFirst ? x : directedLike(y, input),
             isLast ? y : directedLike(y, output),
             rowsOf(state),
             rowsOf(next),
             {shift.levels, isFirst ? shift.removed : 0,
              isLast ? shift.restored : 0}});
    input = std::move(output);
  }
  state = std::move(next);
}

void Cascade::runWidened(const View &x, const View &y, Array &state,
                         const Shift &shift) {
  int64_t samples = x.shape()[0], most = ceilDiv(kWidenedSamples, x.shape()[1]);
  for (int64_t begin = 0; begin < samples; begin += most) {
    int64_t end = std::min(begin + most, samples);
    // Conversions are fast only forward.
    computeInDouble(stream, directedLike(y, x.slice(0, begin, end)),
                    directedLike(y, y.slice(0, begin, end)),
                    [&](const View &from, const View &to) {
                      runPasses(directedLike(y, from), directedLike(y, to),
                                state, shift);
                    });
  }
}

void Cascade::run(const View &x, const View &y, Array &state,
                  const Shift &shift) {
  if (x.empty())
    return;
  if (transitions.size() > kTransitionsKept)
    transitions.clear();
  if (widensSignals)
    runWidened(x, y, state, shift);
  else
    runPasses(x, y, state, shift);
}

} // namespace dspk::signal::detail
