#include "lib/signal/DirectForm.h"

#include "direct_form.dspk.h"
#include "lib/signal/FastPieces.h"
#include "lib/signal/Recent.h"
#include "lib/signal/Taps.h"

namespace dspk::signal::detail {
namespace {

using dspk::detail::realType;
using enum ElementType;

/// The order that direct_form.mlir has fast cases for. Another would save
/// arithmetic on lower orders, and double the variants.
constexpr int64_t kFixedOrder = 10;
/// States of a higher order are not carried. More would give more slow filters
/// blocks, and cost the host the cube of the order.
constexpr int64_t kMostCarriedOrder = 64;

ElementType widened(ElementType type) { return isComplex(type) ? C128 : F64; }

bool hasFixedOrder(const Ratio &ratio, ElementType number) {
  return number == F64 && ratio.order() == kFixedOrder;
}

/// One ratio, as the kernels of direct_form.mlir run it.
class Stage final : public Recursion {
public:
  Stage(Stream &stream, Ratio given, ElementType number)
      : ratio(std::move(given)), number(number),
        isFixed(hasFixedOrder(ratio, number)) {
    Complexes rows = {ratio.b[0], {tinyOf(F64), tinyOf(F64)}};
    for (int64_t n = 1; n <= ratio.order(); ++n)
      rows.insert(rows.end(), {ratio.b[n], -ratio.a[n]});
    table = uploadNumbers(stream, rows, number, {ratio.order() + 1, 2});
  }

private:
  std::string_view name() const override { return "direct form"; }
  std::vector<Kernel> kernels() const override {
    if (isFixed)
      return {kernels::directFilterKernel(), kernels::directEndsKernel()};
    return {kernels::anyDirectFilterKernel(), kernels::anyDirectEndsKernel()};
  }

  void findEnds(Stream &stream, const Blocks &blocks,
                const View &ends) const override {
    (isFixed ? kernels::directEnds : kernels::anyDirectEnds)(
        stream, blocks.x, table, blocks.before, ends, blocks.backward);
  }
  void carry(Stream &stream, const View &ends, const View &transition,
             const View &longer, int64_t span) const override {
    if (isFixed)
      return Recursion::carry(stream, ends, transition, longer, span);
    kernels::anyDirectCarry(stream, ends, transition, longer, span);
  }
  void filter(Stream &stream, const Blocks &blocks,
              const View &ends) const override {
    (isFixed ? kernels::directFilter : kernels::anyDirectFilter)(
        stream, blocks.x, table, blocks.before, ends, blocks.y, blocks.after,
        blocks.backward);
  }

  std::optional<int64_t> findMemory(int64_t limit) const override {
    return ratio.findMemory(limit);
  }
  Array uploadTransitions(Stream &stream, Powers powers) const override {
    Complexes matrices =
        ratio.transitionPowers(powers.length, kRadix, powers.count);
    if (matrices.empty())
      return {};
    return uploadNumbers(stream, matrices, number,
                         {powers.count, ratio.order(), ratio.order()});
  }
  bool canCarry(Stream &stream, Powers powers) override {
    return ratio.order() <= kMostCarriedOrder &&
           !transitions(stream, powers).empty();
  }

  Ratio ratio;
  ElementType number;
  bool isFixed;
  Array table;
};

} // namespace

Array uploadNumbers(Stream &stream, const Complexes &values, ElementType type,
                    const Dims &shape) {
  Stream uploader = uploaderFor(stream);
  if (isComplex(type))
    return dspk::detail::upload(uploader, values, shape);
  std::vector<double> reals;
  for (std::complex<double> value : values)
    reals.push_back(value.real());
  return dspk::detail::upload(uploader, reals, shape);
}

void mix(Stream &stream, const View &matrix, const View &from, const View &to,
         bool adds) {
  if (isComplex(matrix.type()))
    return kernels::directMix(stream, matrix, from, to, adds);
  kernels::directMix(stream, matrix, asRealChannels(from), asRealChannels(to),
                     adds);
}

Complexes steadyStates(std::string_view call, std::span<const Ratio> ratios) {
  Complexes states;
  std::complex<double> level = 1;
  for (const Ratio &ratio : ratios) {
    for (std::complex<double> value : ratio.steadyState(call))
      states.push_back(level * value);
    level *= ratio.levelGain(call);
  }
  return states;
}

DirectForm::DirectForm(Stream &stream, std::vector<Ratio> given)
    : ratios(std::move(given)) {
  if (std::ranges::any_of(ratios, &Ratio::isComplex))
    number = C128;
  if (ratios.size() == 1 && !ratios[0].isRecursive())
    return;
  for (Ratio &ratio : ratios) {
    if (number == F64 && ratio.order() < kFixedOrder)
      ratio = ratio.padded(kFixedOrder);
    stages.push_back(std::make_unique<Stage>(stream, ratio, number));
  }
}

std::shared_ptr<DirectForm> DirectForm::of(Stream &stream,
                                           std::vector<Ratio> ratios) {
  auto make = [&] { return std::make_shared<DirectForm>(stream, ratios); };
  return keepsTables(stream) ? recent(ratios, make) : make();
}

Array DirectForm::startingState(Stream &stream, const View &y,
                                const std::optional<View> &zi) const {
  Array state(stream, widened(y.type()),
              {std::ssize(ratios), ratios[0].order(), y.shape()[1]});
  if (zi)
    arrange(stream, *zi, state);
  else
    stream.zero(state);
  return state;
}

Array DirectForm::steadyState(std::string_view call, Stream &stream,
                              const View &x, ElementType output) {
  int64_t count = std::ssize(ratios), order = ratios[0].order();
  if (steady.view().empty())
    steady = uploadNumbers(stream, steadyStates(call, ratios), number,
                           {count * order, 1});
  int64_t channels = x.shape()[1];
  Array first = denseCopy(stream, x.slice(0, 0, 1), widened(output));
  Array state(stream, widened(output), {count, order, channels});
  mix(stream, steady, first, state.view().reshape({count * order, channels}),
      /*adds=*/false);
  return state;
}

void DirectForm::runStages(Stream &stream, const View &x, const View &y,
                           Array &state) {
  Array next(stream, state.view().type(), state.view().shape()), input;
  for (int64_t i = 0; i < std::ssize(stages); ++i) {
    auto rowsOf = [&](const View &all) {
      return number == C128 ? all.select(0, i)
                            : asRealChannels(all.select(0, i));
    };
    bool isLast = i + 1 == std::ssize(stages);
    Array output = isLast ? Array() : allocateLike(stream, y, y.type());
    stages[i]->run(stream, {i == 0 ? x : directedLike(y, input),
                            isLast ? y : directedLike(y, output), rowsOf(state),
                            rowsOf(next)});
    input = std::move(output);
  }
  state = std::move(next);
}

void DirectForm::run(Stream &stream, const View &x, const View &y,
                     Array &state) {
  if (y.empty())
    return;
  if (stages.empty())
    return runTaps(stream, x, ratios[0], y, state.view().select(0, 0));
  bool isFixed = hasFixedOrder(ratios[0], number);
  inFastPieces(
      stream, x, y, isFixed && stages.size() == 1 ? realType(y.type()) : number,
      [&](const View &from, const View &to) {
        runStages(stream, from, to, state);
      },
      isFixed ? Dense::TimeOrChannels : Dense::Time);
}

void DirectForm::runBothWays(std::string_view call, Stream &stream,
                             const View &x, const View &y, Extension extension,
                             int64_t padding) {
  if (y.empty())
    return;
  // The padding is a signal of its own at each end, which the state runs
  // through. It has double precision, as a reflection would round an offset.
  ElementType wide = widened(y.type());
  Array ends = joinEnds(stream, x, padding + 1, wide);
  Array pads = extend(stream, ends, extension,
                      {-padding, padding, 2, ends.view().shape()[0] + padding});
  View head = pads.view().select(0, 0), tail = pads.view().select(0, 1);
  Array edge(stream, wide, head.shape());
  Array forward = allocateFast(stream, y, y.type());

  Array state = steadyState(call, stream, padding ? head : x, wide);
  run(stream, head, edge, state);
  run(stream, x, forward, state);
  run(stream, tail, edge, state);

  View backEdge = edge.view().reverse(0), back = forward.view().reverse(0);
  state = steadyState(call, stream, padding ? backEdge : back, wide);
  run(stream, backEdge, tail.reverse(0), state);
  run(stream, back, y.reverse(0), state);
}

} // namespace dspk::signal::detail
