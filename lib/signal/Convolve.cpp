// The calls of Convolve.h: their shapes, types and boundaries.

#include "dspk/Convolve.h"

#include "convolve.dspk.h"
#include "lib/signal/Convolution.h"
#include "lib/signal/Samples.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <utility>

namespace dspk::signal {
namespace {

using namespace detail;
using dspk::detail::reject;

/// The largest whole number up to which `fill` is exact.
constexpr double kLargestFill = 0x1p53;

enum class Operation { Convolve, Correlate };

/// A call whose arguments have been checked.
class Request {
public:
  Request(std::string_view call, Operation operation, const View &a,
          const View &b, const ConvolveNOptions &options);
  Request(std::string_view call, Operation operation, const View &a,
          const View &b, const Convolve2dOptions &options);

  void run(Stream &stream, const View &y) const;
  Array run(Stream &stream) const;

private:
  void chooseType();
  void measure(const ConvolveNOptions &options);
  /// `a` with its boundary, as far as any output reaches.
  Array surround(Stream &stream) const;

  std::string_view call;
  View a, b;
  /// Which of them are conjugated.
  bool conjugatesA = false, conjugatesB = false;
  FirMethod method;
  ElementType type = ElementType::F32;
  Dims shape;
  /// The outputs of the full convolution that precede those wanted.
  Dims skipped;
  AxisSet paired;
  std::optional<Convolve2dOptions> image;
};

Request::Request(std::string_view call, Operation operation, const View &a,
                 const View &b, const ConvolveNOptions &options)
    : call(call), a(a), b(b), conjugatesB(operation == Operation::Correlate),
      method(options.method) {
  if (a.rank() != b.rank())
    reject("{}: the arrays have {} and {} axes, but must have equally many",
           call, a.rank(), b.rank());
  if (a.empty() || b.empty())
    reject("{}: the arrays have shapes {} and {}, but neither may be empty",
           call, toString(a.shape()), toString(b.shape()));
  if (method < FirMethod::Direct || method > FirMethod::Auto)
    reject("{}: {} is not a method", call, static_cast<int>(method));
  chooseType();
  measure(options);
  for (size_t axis = 0; axis < b.rank() && conjugatesB; ++axis)
    if (!options.axes ||
        std::ranges::count(*options.axes, static_cast<int64_t>(axis)))
      this->b = this->b.reverse(axis);
}

Request::Request(std::string_view call, Operation operation, const View &a,
                 const View &b, const Convolve2dOptions &options)
    : Request(call, operation, a, b, ConvolveNOptions{options.mode}) {
  image = options;
  if (a.rank() != 2)
    reject("{}: the arrays have {} axes, but must be matrices", call, a.rank());
  if (options.boundary != Extension::Zero &&
      options.boundary != Extension::Symmetric &&
      options.boundary != Extension::Wrap)
    reject("{}: the boundary must be Zero, Symmetric or Wrap", call);
  double fill = options.fill.real();
  if ((!isComplex(type) && options.fill.imag() != 0) ||
      (isInteger(type) &&
       !(fill == std::round(fill) && std::abs(fill) <= kLargestFill)))
    reject("{}: 'fill' is not a value of {}, or is too large", call,
           toString(type));
  if (options.fill != 0.0 && options.boundary != Extension::Zero)
    reject("{}: 'fill' replaces zeros, but there is another boundary", call);
  if (operation == Operation::Convolve)
    return;
  if (options.mode == Mode::Same)
    skipped = {b.shape()[0] / 2, b.shape()[1] / 2};
  if (options.mode == Mode::Valid && b.elementCount() > a.elementCount())
    std::swap(conjugatesA, conjugatesB);
}

void Request::chooseType() {
  using enum ElementType;
  auto isCount = [](const View &array) {
    return array.type() == I16 || array.type() == U16;
  };
  if (a.type() == I64 && b.type() == I64) {
    type = I64;
    return;
  }
  if ((isInteger(a.type()) && (!isCount(a) || isInteger(b.type()))) ||
      (isInteger(b.type()) && !isCount(b)))
    reject("{}: the arrays are {} and {}, but must be floats, or one of them "
           "i16 or u16, or both i64",
           call, toString(a.type()), toString(b.type()));
  type = dspk::detail::realType(a.type()) == F64
             ? F64
             : dspk::detail::realType(b.type());
  if (isComplex(a.type()) || isComplex(b.type()))
    type = dspk::detail::complexType(type);
}

void Request::measure(const ConvolveNOptions &options) {
  AxisSet listed;
  for (int64_t axis : options.axes.value_or(Dims())) {
    if (axis < 0 || std::cmp_greater_equal(axis, a.rank()) || listed[axis])
      reject("{}: the axes {} must be distinct, and below {}", call,
             toString(*options.axes), a.rank());
    listed[axis] = true;
  }
  bool aIsLonger = false, bIsLonger = false;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    int64_t samples = a.shape()[axis], taps = b.shape()[axis];
    bool broadcasts = options.axes && std::min(samples, taps) == 1;
    paired[axis] = options.axes && !listed[axis] && !broadcasts;
    if (paired[axis] && samples != taps)
      reject("{}: the shapes {} and {} differ along axis {}", call,
             toString(a.shape()), toString(b.shape()), axis);
    aIsLonger |= !broadcasts && samples > taps;
    bIsLonger |= !broadcasts && taps > samples;
    if (paired[axis])
      taps = 1;
    shape.push_back(firLength(samples, taps, options.mode));
    skipped.push_back(taps - 1 - countZerosBefore(samples, taps, options.mode));
  }
  if (options.mode == Mode::Valid && aIsLonger && bIsLonger)
    reject("{}: the shapes are {} and {}, but the mode 'valid' needs one to be "
           "at least as large as the other along every axis",
           call, toString(a.shape()), toString(b.shape()));
}

/// Continues the part `known` of `array` along `axis` to its end.
void continueAlong(Stream &stream, const View &array, size_t axis, Range known,
                   Extension boundary) {
  int64_t length = known.end - known.begin, total = array.shape()[axis];
  for (int64_t end = known.end; end < total;) {
    // Whole laps of what is known, which double each time.
    int64_t laps = (end - known.begin) / length * length,
            count = std::min(laps, total - end);
    View from = array.slice(axis, end - laps, end);
    if (boundary == Extension::Symmetric)
      from = from.reverse(axis);
    copyNumbers(stream, from.slice(axis, 0, count),
                array.slice(axis, end, end + count));
    end += count;
  }
}

Array uploadNumber(Stream &stream, std::complex<double> number,
                   ElementType type) {
  auto whole = static_cast<int64_t>(isInteger(type) ? number.real() : 0);
  std::complex<float> narrow(number);
  const void *address = isInteger(type) ? static_cast<const void *>(&whole)
                        : dspk::detail::realType(type) == ElementType::F32
                            ? static_cast<const void *>(&narrow)
                            : &number;
  return Array::copyOf(stream, View(address, type, {}));
}

Array Request::surround(Stream &stream) const {
  Array whole = dspk::detail::allocateLike(
      stream, a, type,
      {shape[0] + b.shape()[0] - 1, shape[1] + b.shape()[1] - 1});
  auto inside = [&](size_t axis) {
    int64_t before = b.shape()[axis] - 1 - skipped[axis];
    return Range{before, before + a.shape()[axis]};
  };
  View rows = whole.view().slice(0, inside(0).begin, inside(0).end);
  copyNumbers(stream, a, rows.slice(1, inside(1).begin, inside(1).end));
  Array fill = image->boundary == Extension::Zero
                   ? uploadNumber(stream, image->fill, type)
                   : Array();
  for (auto [array, axis] : {std::pair(rows, size_t{1}), {whole.view(), 0}}) {
    auto [begin, end] = inside(axis);
    int64_t total = array.shape()[axis];
    for (auto [side, known] :
         {std::pair(array, Range{begin, end}),
          {array.reverse(axis), {total - end, total - begin}}}) {
      View rest = side.slice(axis, known.end, total);
      if (image->boundary == Extension::Zero)
        copyNumbers(stream,
                    fill.view()
                        .insertAxis(0, rest.shape()[0])
                        .insertAxis(1, rest.shape()[1]),
                    rest);
      else
        continueAlong(stream, side, axis, known, image->boundary);
    }
  }
  return whole;
}

/// Conjugates `array` where it lies, into the storage that this returns.
Array conjugate(Stream &stream, View &array) {
  if (!isComplex(array.type()))
    return {};
  Stream on = array.device() == stream.device()
                  ? stream
                  : array.device().defaultStream();
  Array result = denseCopy(on, array, array.type());
  kernels::conjugate(on, result.view().reshape({array.elementCount()}));
  if (array.device() != stream.device())
    on.synchronize();
  array = result;
  return result;
}

void Request::run(Stream &stream, const View &y) const {
  dspk::detail::checkArray(call, "y", y, type, shape);
  for (const View &input : {a, b})
    dspk::detail::checkApart(call, input, y);
  Convolution whole = {a, b, y, {}, paired};
  Array first = conjugatesA ? conjugate(stream, whole.x) : Array();
  Array second = conjugatesB ? conjugate(stream, whole.taps) : Array();

  Dims skip = skipped;
  Array surrounded;
  if (image && image->mode != Mode::Valid &&
      (image->boundary != Extension::Zero || image->fill != 0.0)) {
    whole.x = surrounded = surround(stream);
    skip = {b.shape()[0] - 1, b.shape()[1] - 1};
  }
  if (whole.taps.elementCount() > whole.x.elementCount())
    std::swap(whole.x, whole.taps);
  for (size_t axis = 0; axis < y.rank(); ++axis)
    whole.before.push_back(whole.reach(axis) - 1 - skip[axis]);
  if (y.rank() == 0)
    whole = {
        whole.x.insertAxis(0), whole.taps.insertAxis(0), y.insertAxis(0), {0}};
  convolveFastest(stream, call, whole, method,
                  image ? Spread::Confined : Spread::Free);
  if (method == FirMethod::Direct && y.rank() == 1 && !isInteger(type))
    confineTaps(stream, whole);
}

Array Request::run(Stream &stream) const {
  Array y = dspk::detail::allocateLike(
      stream, a.elementCount() < b.elementCount() ? b : a, type, shape);
  run(stream, y);
  return y;
}

} // namespace

void convolveN(Stream &stream, const View &a, const View &b, const View &y,
               const ConvolveNOptions &options) {
  Request("convolveN", Operation::Convolve, a, b, options).run(stream, y);
}

Array convolveN(Stream &stream, const View &a, const View &b,
                const ConvolveNOptions &options) {
  return Request("convolveN", Operation::Convolve, a, b, options).run(stream);
}

void correlateN(Stream &stream, const View &a, const View &b, const View &y,
                const ConvolveNOptions &options) {
  Request("correlateN", Operation::Correlate, a, b, options).run(stream, y);
}

Array correlateN(Stream &stream, const View &a, const View &b,
                 const ConvolveNOptions &options) {
  return Request("correlateN", Operation::Correlate, a, b, options).run(stream);
}

void convolve2d(Stream &stream, const View &a, const View &b, const View &y,
                const Convolve2dOptions &options) {
  Request("convolve2d", Operation::Convolve, a, b, options).run(stream, y);
}

Array convolve2d(Stream &stream, const View &a, const View &b,
                 const Convolve2dOptions &options) {
  return Request("convolve2d", Operation::Convolve, a, b, options).run(stream);
}

void correlate2d(Stream &stream, const View &a, const View &b, const View &y,
                 const Convolve2dOptions &options) {
  Request("correlate2d", Operation::Correlate, a, b, options).run(stream, y);
}

Array correlate2d(Stream &stream, const View &a, const View &b,
                  const Convolve2dOptions &options) {
  return Request("correlate2d", Operation::Correlate, a, b, options)
      .run(stream);
}

Range correlationLags(int64_t aLength, int64_t bLength, Mode mode) {
  int64_t count = firLength(aLength, bLength, mode);
  int64_t first = -countZerosBefore(aLength, bLength, mode);
  // SciPy centres these lags otherwise than it does the outputs.
  if (mode == Mode::Same)
    first = (aLength + bLength - 1) / 2 - aLength / 2 - (bLength - 1);
  return {first, first + count};
}

} // namespace dspk::signal
