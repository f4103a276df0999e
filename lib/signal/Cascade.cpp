#include "lib/signal/Cascade.h"

#include "iir.dspk.h"
#include "lib/signal/FastPieces.h"
#include "lib/signal/Recent.h"
#include "lib/signal/Rounding.h"
#include "runtime/support/Diagnostics.h"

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

/// The sections in the next pass, when `left` remain.
static int64_t nextPass(int64_t left) {
  return left <= kFewSections || left == 2 * kFewSections ? kFewSections
                                                          : kMostSections;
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
  std::vector<DeltaSection> sections;
  RoundingGains gains;
};

/// Some sections that one kernel runs together.
class Pass final : public Recursion {
public:
  Pass(std::span<const DeltaSection> sections, View coefficients)
      : sections(sections.begin(), sections.end()), coefficients(coefficients),
        tiny(tinyOf(coefficients.type())) {}

private:
  std::string_view name() const override { return "iir"; }
  std::vector<Kernel> kernels() const override {
    return {kernels::iirFilterKernel(), kernels::iirEndsKernel(),
            kernels::iirCarryKernel()};
  }

  void findEnds(Stream &stream, const Blocks &blocks,
                const View &ends) const override {
    kernels::iirEnds(stream, blocks.x, blocks.shift.levels, coefficients,
                     blocks.before, ends, blocks.backward, tiny,
                     blocks.shift.removed);
  }
  void filter(Stream &stream, const Blocks &blocks,
              const View &ends) const override {
    kernels::iirFilter(stream, blocks.x, blocks.shift.levels, coefficients,
                       blocks.before, ends, blocks.y, blocks.after,
                       blocks.backward, tiny, blocks.shift.removed,
                       blocks.shift.restored);
  }

  std::optional<int64_t> findMemory(int64_t limit) const override {
    return detail::findMemory(sections, limit);
  }
  Array uploadTransitions(Stream &stream, Powers powers) const override {
    std::vector<double> matrices =
        transitionPowers(sections, powers.length, kRadix, powers.count);
    for (double &element : matrices)
      if (std::abs(element) < tiny)
        element = 0;
    int64_t order = 2 * std::ssize(sections);
    Stream uploader = uploaderFor(stream);
    return uploadReals(uploader, matrices, coefficients.type(),
                       {powers.count, order, order});
  }

  std::vector<DeltaSection> sections;
  View coefficients;
  double tiny;
};

} // namespace

static const Design &designOf(std::string_view call,
                              std::span<const Section> given, Order order) {
  return recent(std::pair(std::vector(given.begin(), given.end()), order), [&] {
    std::vector sections = toDeltaForm(call, given, order);
    RoundingGains gains = roundingGains(sections);
    if (order == Order::Given)
      checkGivenOrder(call, given, gains.arithmetic);
    return Design{std::move(sections), gains};
  });
}

Cascade::Cascade(std::string_view call, Stream stream,
                 std::span<const Section> given, const Use &use)
    : call(call), stream(stream), signals(use.type), given(std::ssize(given)) {
  const Design &design =
      designOf(call, given, use.exchanged ? Order::Given : Order::Best);
  sections = design.sections;
  ElementType type = use.type;
  if (type == ElementType::F32) {
    RoundingGains gains = design.gains;
    bool blocksDrift = std::abs(levelGain()) < kLeastLevelGain;
    bool removesDrift = use.drifts && blocksDrift;
    if (gains.arithmetic > kMostRoundingGain || removesDrift ||
        use.exchanged == ElementType::F64)
      type = ElementType::F64;
    bool handsOver = this->given > kMostSections;
    // With SciPy's states there are no levels, so an offset may be handed over.
    if (type == ElementType::F64 && handsOver &&
        (gains.handover > kMostRoundingGain || removesDrift || use.exchanged))
      signals = type;
    mayWiden = blocksDrift && (handsOver ? signals : type) == ElementType::F32;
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
  Stream uploader = uploaderFor(stream);
  table = uploadReals(uploader, rows, type, {padded, kColumns});
  for (int64_t first = 0, count = 0; first < padded; first += count) {
    count = nextPass(this->given - first);
    passes.push_back(std::make_unique<Pass>(
        std::span(sections).subspan(first, count),
        table.view().slice(0, first, first + count).slice(1, 0, kSteady)));
  }
}

std::shared_ptr<Cascade> Cascade::of(std::string_view call, Stream &stream,
                                     std::span<const Section> sections,
                                     const Use &use) {
  auto make = [&] {
    return std::make_shared<Cascade>(call, stream, sections, use);
  };
  if (!keepsTables(stream))
    return make();
  std::shared_ptr cascade = recent(
      std::tuple(use, call, std::vector(sections.begin(), sections.end())),
      make);
  cascade->stream = stream;
  return cascade;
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
  return fromSciPy(denseCopy(stream, zi, zi.type()));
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

void Cascade::runPasses(const View &x, const View &y, Array &state,
                        const Shift &shift) {
  Array next = allocateState(x.shape()[1]), input;
  if (shift.levels.empty() && zeros.view().shape()[0] != x.shape()[1]) {
    Stream uploader = uploaderFor(stream);
    zeros = dspk::detail::zeros(uploader, stateType(), {x.shape()[1]});
  }
  const View &levels = shift.levels.empty() ? zeros.view() : shift.levels;
  int64_t first = 0;
  for (const std::unique_ptr<Recursion> &pass : passes) {
    int64_t count = nextPass(given - first);
    auto rowsOf = [&](const View &all) {
      return all.slice(0, first, first + count)
          .reshape({2 * count, x.shape()[1]});
    };
    bool isFirst = first == 0, isLast = pass == passes.back();
    Array output = isLast ? Array() : allocateLike(stream, y, y.type());
    pass->run(stream, {isFirst ? x : directedLike(y, input),
                       isLast ? y : directedLike(y, output),
                       rowsOf(state),
                       rowsOf(next),
                       {levels, isFirst ? shift.removed : 0,
                        isLast ? shift.restored : 0}});
    input = std::move(output);
    first += count;
  }
  state = std::move(next);
}

void Cascade::run(const View &x, const View &y, Array &state,
                  const Shift &shift) {
  inFastPieces(stream, x, y, signals, [&](const View &from, const View &to) {
    runPasses(from, to, state, shift);
  });
}

} // namespace dspk::signal::detail
