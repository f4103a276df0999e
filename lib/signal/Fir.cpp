// FIR filters and banks of them. The kernels know no modes: each mode is a
// number of zeros before and after the signal.

#include "dspk/Fir.h"

#include "fir.dspk.h"
#include "fir_bank.dspk.h"
#include "lib/fft/OverlapSave.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Precision.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using detail::Channels;
using detail::WithPrecision;
using dspk::detail::reject;

/// The direct kernel is not tried if it is expected to be this much slower. A
/// lower ratio tunes sooner, and trusts the estimates more.
constexpr double kHopelessRatio = 8;

struct Padding {
  int64_t before;
  int64_t after;
};

Padding paddingFor(int64_t samples, int64_t taps, Mode mode) {
  switch (samples == 0 ? Mode::Causal : mode) {
  case Mode::Full:
    return {taps - 1, taps - 1};
  case Mode::Valid: {
    int64_t overhang = std::max<int64_t>(taps - samples, 0);
    return {overhang, overhang};
  }
  case Mode::Same:
    return {taps / 2, (taps - 1) / 2};
  case Mode::Causal:
    return {taps - 1, 0};
  }
  reject("{} is not a convolution mode", static_cast<int>(mode));
}

bool isReal(ElementType type) { return !isInteger(type) && !isComplex(type); }

/// Returns the filters' length.
int64_t checkTaps(std::string_view call, const View &taps, size_t rank) {
  if (taps.rank() != rank || taps.shape()[rank - 1] == 0)
    reject("{}: 'taps' has shape {}, but must be {} at least one tap", call,
           toString(taps.shape()),
           rank == 1 ? "a vector of" : "a matrix with rows of");
  if (!isReal(taps.type()))
    reject("{}: 'taps' is {}, but must be f32 or f64", call,
           toString(taps.type()));
  return taps.shape()[rank - 1];
}

Channels::Result firResult(const Channels &x, const View &taps,
                           const FirOptions &options) {
  int64_t length = checkTaps("fir", taps, 1);
  ElementType type = x.matrix().type();
  if (!isReal(type) && type != ElementType::I16 && type != ElementType::U16)
    reject("fir: 'x' is {}, but must be f32, f64, i16 or u16", toString(type));
  if (const std::optional<View> &gain = options.gain) {
    if (!isInteger(type))
      reject("fir: 'gain' is for integer signals, but 'x' is {}",
             toString(type));
    if (gain->type() != taps.type() || gain->shape() != Dims{x.count()})
      reject("fir: 'gain' is {} {}, but must be {} [{}], one for each channel",
             toString(gain->type()), toString(gain->shape()),
             toString(taps.type()), x.count());
  }
  return {isReal(type) ? type : taps.type(),
          firLength(x.samples(), length, options.mode)};
}

Channels::Result bankResult(const Channels &x, const View &taps, Mode mode) {
  int64_t length = checkTaps("firBank", taps, 2);
  ElementType type = x.matrix().type();
  if (!isReal(type))
    reject("firBank: 'x' is {}, but must be f32 or f64", toString(type));
  return {type, firLength(x.samples(), length, mode), taps.shape()[0]};
}

/// Dense, since a gain with stride 0 would take the slow general variant.
Array uploadOnes(Stream &stream, ElementType type, int64_t count) {
  static constexpr float kFloat = 1;
  static constexpr double kDouble = 1;
  View one = type == ElementType::F32 ? View(&kFloat, {}) : View(&kDouble, {});
  return Array::copyOf(stream, one.insertAxis(0, count));
}

/// On the operands x, taps, y and perhaps a gain.
void runDirect(Stream &stream, std::span<const View> arrays, Padding padding) {
  const View &x = arrays[0], &taps = arrays[1], &y = arrays[2];
  auto [before, after] = padding;
  if (!isInteger(x.type()))
    return kernels::fir(stream, x, taps, y, before, after);

  bool hasGain = arrays.size() > 3;
  Array ones =
      hasGain ? Array() : uploadOnes(stream, taps.type(), x.shape()[1]);
  View gain = hasGain ? arrays[3] : ones.view();
  kernels::firScaled(stream, x, gain, taps, y, before, after);
}

void runFastest(Stream &stream, std::span<const View> arrays, Padding padding,
                FirMethod method) {
  const View &x = arrays[0], &taps = arrays[1], &y = arrays[2];
  Problem problem = {method == FirMethod::Auto ? "fir" : "fir by fft",
                     {{x, Access::In, 0}, {taps}, {y, Access::Out, 0}}};
  if (arrays.size() > 3)
    problem.operands.push_back({arrays[3]});

  std::vector<Plan> plans =
      fft::detail::overlapSavePlans(stream.device(), problem, padding.before);
  double products = static_cast<double>(y.elementCount()) *
                    static_cast<double>(taps.shape()[0]);
  bool isHopeless = std::ranges::any_of(plans, [&](const Plan &plan) {
    return products > kHopelessRatio * plan.estimate;
  });
  bool isAccurate = y.type() == ElementType::F64 ||
                    taps.shape()[0] <= detail::kLongestSingleSum;
  if (plans.empty() || (method == FirMethod::Auto && !isHopeless && isAccurate))
    plans.insert(plans.begin(),
                 {"direct",
                  products,
                  {kernels::firKernel(), kernels::firScaledKernel()},
                  [=](Stream &on, std::span<const View> operands) {
                    runDirect(on, operands, padding);
                  }});
  runBestPlan(stream, problem, plans);
}

/// On [T, C] matrices, in the precision of `y`.
void filter(Stream &stream, const View &x, const View &taps, const View &y,
            const FirOptions &options) {
  Padding padding = paddingFor(x.shape()[0], taps.shape()[0], options.mode);
  WithPrecision placed(stream, taps, y.type());
  std::optional<WithPrecision> gain;
  if (options.gain)
    gain.emplace(stream, *options.gain, y.type());
  std::array all = {x, placed.view(), y, gain ? gain->view() : View()};
  std::span<const View> arrays(all.data(), gain ? 4 : 3);
  if (options.method == FirMethod::Direct || y.empty())
    runDirect(stream, arrays, padding);
  else
    runFastest(stream, arrays, padding, options.method);
}

/// `taps` has a row for each filter.
bool needsDouble(Stream &stream, const View &x, const View &taps, const View &y,
                 Mode mode, FirMethod method) {
  if (y.type() != ElementType::F32 || y.empty())
    return false;
  bool isLong =
      std::min(taps.shape()[1], x.shape()[0]) > detail::kLongestSingleSum;
  bool mayBeDirect =
      method == FirMethod::Direct || (method == FirMethod::Auto && !isLong);
  return (isLong && mayBeDirect) ||
         detail::convolutionCancels(stream, x, taps, mode, mayBeDirect);
}

} // namespace

int64_t firLength(int64_t samples, int64_t taps, Mode mode) {
  if (samples < 0 || taps < 1 || taps > (INT64_MAX - samples) / 2)
    reject("cannot filter {} samples with {} taps", samples, taps);
  auto [before, after] = paddingFor(samples, taps, mode);
  return before + samples + after - taps + 1;
}

void fir(Stream &stream, const View &x, const View &taps, const View &y,
         const FirOptions &options) {
  Channels input("fir", "x", x, options.axis);
  View output = input.matrixOf("y", y, firResult(input, taps, options));
  if (options.method < FirMethod::Direct || options.method > FirMethod::Auto)
    reject("fir: {} is not a method", static_cast<int>(options.method));
  for (const View &array : {x, taps, options.gain.value_or(View())})
    dspk::detail::checkApart("fir", array, y);
  auto run = [&](const View &from, const View &to) {
    filter(stream, from, taps, to, options);
  };
  if (needsDouble(stream, input.matrix(), taps.insertAxis(0), output,
                  options.mode, options.method))
    detail::computeInDouble(stream, input.matrix(), output, run);
  else
    run(input.matrix(), output);
}

Array fir(Stream &stream, const View &x, const View &taps,
          const FirOptions &options) {
  Channels input("fir", "x", x, options.axis);
  Array y = input.allocate(stream, firResult(input, taps, options));
  fir(stream, x, taps, y, options);
  return y;
}

void firBank(Stream &stream, const View &x, const View &taps, const View &y,
             const FirBankOptions &options) {
  Channels input("firBank", "x", x, options.axis);
  View output = input.matrixOf("y", y, bankResult(input, taps, options.mode));
  for (const View &array : {x, taps})
    dspk::detail::checkApart("firBank", array, y);
  auto [before, after] =
      paddingFor(input.samples(), taps.shape()[1], options.mode);
  if (!needsDouble(stream, input.matrix(), taps, output, options.mode,
                   FirMethod::Direct))
    return kernels::firBank(stream, input.matrix(),
                            WithPrecision(stream, taps, y.type()), output,
                            before, after);
  for (int64_t f = 0; f < taps.shape()[0]; ++f)
    fir(stream, input.matrix(), taps.select(0, f), output.select(0, f),
        {.mode = options.mode});
}

Array firBank(Stream &stream, const View &x, const View &taps,
              const FirBankOptions &options) {
  Channels input("firBank", "x", x, options.axis);
  Array y = input.allocate(stream, bankResult(input, taps, options.mode));
  firBank(stream, x, taps, y, options);
  return y;
}

} // namespace dspk::signal
