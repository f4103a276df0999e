#include "dspk/Fft.h"

#include "lib/fft/Transform.h"
#include "rows.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <bit>
#include <cmath>

namespace dspk::fft {
namespace {

using namespace detail;

/// What sets the four kinds of call apart.
struct Kind {
  std::string_view name;
  Domain input;
  Direction direction;

  bool readsHalf() const { return input == Domain::Complex; }
  bool writesHalf() const { return input == Domain::Real; }
};

constexpr Kind kFft = {"fft", Domain::Either, Direction::Forward};
constexpr Kind kIfft = {"ifft", Domain::Either, Direction::Inverse};
constexpr Kind kRfft = {"rfft", Domain::Real, Direction::Forward};
constexpr Kind kIrfft = {"irfft", Domain::Complex, Direction::Inverse};

/// Over several axes, only half of a real array's spectrum is computed if it
/// takes as long to write as so many launches. Mirroring the rest takes a few.
constexpr double kLaunchesWorthMirroring = 4;

/// Fills `to` with the conjugates of `from`, at the negated frequency along
/// each of `axes`. Along the last they hold only the bins that face each other.
void mirror(Stream &stream, const View &from, const View &to,
            std::span<const int64_t> axes) {
  int64_t axis = axes.front(), length = to.shape()[axis];
  if (to.empty())
    return;
  if (axes.size() == 1)
    return alongAxis(stream, from, to, axis, [&](const View &x, const View &y) {
      kernels::mirrorBins(stream, x, y);
    });
  mirror(stream, from.slice(axis, 0, 1), to.slice(axis, 0, 1), axes.subspan(1));
  mirror(stream, from.slice(axis, 1, length).reverse(axis),
         to.slice(axis, 1, length), axes.subspan(1));
}

/// One call, with its options checked and completed.
class Call {
public:
  Call(const Kind &kind, const View &x, const FftnOptions &options);
  Call(const Kind &kind, const View &x, const FftOptions &options)
      : Call(kind, x,
             FftnOptions{Dims{static_cast<int64_t>(options.axis)},
                         options.length ? std::optional(Dims{*options.length})
                                        : std::nullopt,
                         options.norm}) {}

  void run(Stream &stream, const View &y) const;
  Array run(Stream &stream) const;

private:
  ElementType resultType(ElementType precision) const {
    return kind.readsHalf() ? realType(precision) : complexType(precision);
  }
  double scale(Norm norm) const;
  bool isWorthMirroring(const View &y) const;
  /// Along the last axis, `y` may hold only the first half of the bins.
  void runAxes(Stream &stream, const View &y) const;

  const Kind &kind;
  const View &x;
  Dims axes, lengths;
  double factor = 1;
  /// Of the result.
  Dims shape;
};

Call::Call(const Kind &kind, const View &x, const FftnOptions &options)
    : kind(kind), x(x), axes(options.axes.value_or(Dims())), shape(x.shape()) {
  for (size_t axis = 0; !options.axes && axis < x.rank(); ++axis)
    axes.push_back(static_cast<int64_t>(axis));
  if (axes.empty())
    reject("{}: there is no axis to transform", kind.name);
  if (options.lengths && options.lengths->size() != axes.size())
    reject("{}: the lengths {} are not one for each of the axes {}", kind.name,
           toString(*options.lengths), toString(axes));
  for (size_t i = 0; i < axes.size(); ++i) {
    checkAxis(kind.name, x, axes[i]);
    if (std::ranges::count(axes, axes[i]) > 1)
      reject("{}: the axes {} name one twice", kind.name, toString(axes));
    bool isLast = i + 1 == axes.size();
    int64_t given = x.shape()[axes[i]];
    int64_t length = options.lengths              ? (*options.lengths)[i]
                     : isLast && kind.readsHalf() ? 2 * (given - 1)
                                                  : given;
    checkLength(kind.name, length);
    lengths.push_back(length);
    shape[axes[i]] = isLast && kind.writesHalf() ? length / 2 + 1 : length;
  }
  factor = scale(options.norm);
  if (kind.input != Domain::Either)
    return;
  // Any axis may come first, and the densest is the fastest to halve.
  size_t densest =
      std::ranges::min_element(axes, {},
                               [&](int64_t axis) {
                                 return shape[axis] > 1
                                            ? std::abs(x.strides()[axis])
                                            : INT64_MAX;
                               }) -
      axes.begin();
  std::swap(axes[densest], axes[axes.size() - 1]);
  std::swap(lengths[densest], lengths[axes.size() - 1]);
}

double Call::scale(Norm norm) const {
  double whole = 1;
  for (int64_t length : lengths)
    whole /= static_cast<double>(length);
  switch (norm) {
  case Norm::Backward:
    return kind.direction == Direction::Inverse ? whole : 1;
  case Norm::Ortho:
    return std::sqrt(whole);
  case Norm::Forward:
    return kind.direction == Direction::Forward ? whole : 1;
  }
  reject("{}: {} is not a norm", kind.name, static_cast<int>(norm));
}

bool Call::isWorthMirroring(const View &y) const {
  const DeviceInfo &info = y.device().info();
  return kind.input == Domain::Either && !isComplex(x.type()) &&
         axes.size() > 1 &&
         static_cast<double>(bytesOf(y.type(), y.elementCount())) >
             kLaunchesWorthMirroring * info.launchSeconds *
                 info.unitBytesPerSecond *
                 static_cast<double>(countWorkers(y.device()));
}

void Call::run(Stream &stream, const View &y) const {
  checkArray(kind.name, "y", y, resultType(y.type()), shape);
  checkInput(kind.name, x, kind.input, y.type());
  checkApart(kind.name, x, y);
  if (y.empty())
    return;
  if (!isWorthMirroring(y))
    return runAxes(stream, y);
  int64_t axis = axes[axes.size() - 1], length = lengths[axes.size() - 1],
          kept = length / 2 + 1;
  runAxes(stream, y.slice(axis, 0, kept));
  mirror(stream, y.slice(axis, 1, length - kept + 1),
         y.slice(axis, kept, length), axes);
}

void Call::runAxes(Stream &stream, const View &y) const {
  // What will be cut off is not transformed first.
  View from = x;
  for (size_t i = 0; i < axes.size(); ++i) {
    int64_t used = kind.readsHalf() && i + 1 == axes.size() ? lengths[i] / 2 + 1
                                                            : lengths[i];
    from = from.slice(axes[i], 0, std::min(used, from.shape()[axes[i]]));
  }
  Array held;
  for (size_t step = 0; step < axes.size(); ++step) {
    // The real axis comes first on the way to a spectrum, and last on the way
    // back.
    size_t i = kind.readsHalf() ? step : axes.size() - 1 - step;
    bool isLast = step + 1 == axes.size();
    Dims partly = from.shape();
    partly[axes[i]] = y.shape()[axes[i]];
    Array next = isLast
                     ? Array()
                     : allocateLike(stream, y, complexType(y.type()), partly);
    alongAxis(stream, from, isLast ? y : next.view(), axes[i],
              [&](const View &rows, const View &to) {
                if (isComplex(to.type()))
                  transform(stream, rows, to, lengths[i], kind.direction,
                            isLast ? factor : 1);
                else
                  transformToReal(stream, rows, to, factor);
              });
    held = std::move(next);
    from = held;
  }
}

Array Call::run(Stream &stream) const {
  Array y = allocateLike(stream, x, resultType(x.type()), shape);
  run(stream, y);
  return y;
}

} // namespace

int64_t fastLength(int64_t least) {
  checkLength("fastLength", std::max<int64_t>(least, 1));
  // Each has a pass or two more than a power of two, and is shorter.
  int64_t best = INT64_MAX;
  for (int64_t odd : {1, 3, 5, 7, 9, 15, 25})
    best = std::min(
        best,
        odd * static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(
                  std::max<int64_t>(ceilDiv(least, odd), odd > 7 ? 64 : 2)))));
  return best;
}

void fft(Stream &stream, const View &x, const View &y,
         const FftOptions &options) {
  Call(kFft, x, options).run(stream, y);
}
Array fft(Stream &stream, const View &x, const FftOptions &options) {
  return Call(kFft, x, options).run(stream);
}

void fftn(Stream &stream, const View &x, const View &y,
          const FftnOptions &options) {
  Call(kFft, x, options).run(stream, y);
}
Array fftn(Stream &stream, const View &x, const FftnOptions &options) {
  return Call(kFft, x, options).run(stream);
}

void ifft(Stream &stream, const View &x, const View &y,
          const FftOptions &options) {
  Call(kIfft, x, options).run(stream, y);
}
Array ifft(Stream &stream, const View &x, const FftOptions &options) {
  return Call(kIfft, x, options).run(stream);
}

void ifftn(Stream &stream, const View &x, const View &y,
           const FftnOptions &options) {
  Call(kIfft, x, options).run(stream, y);
}
Array ifftn(Stream &stream, const View &x, const FftnOptions &options) {
  return Call(kIfft, x, options).run(stream);
}

void rfft(Stream &stream, const View &x, const View &y,
          const FftOptions &options) {
  Call(kRfft, x, options).run(stream, y);
}
Array rfft(Stream &stream, const View &x, const FftOptions &options) {
  return Call(kRfft, x, options).run(stream);
}

void rfftn(Stream &stream, const View &x, const View &y,
           const FftnOptions &options) {
  Call(kRfft, x, options).run(stream, y);
}
Array rfftn(Stream &stream, const View &x, const FftnOptions &options) {
  return Call(kRfft, x, options).run(stream);
}

void irfft(Stream &stream, const View &x, const View &y,
           const FftOptions &options) {
  Call(kIrfft, x, options).run(stream, y);
}
Array irfft(Stream &stream, const View &x, const FftOptions &options) {
  return Call(kIrfft, x, options).run(stream);
}

void irfftn(Stream &stream, const View &x, const View &y,
            const FftnOptions &options) {
  Call(kIrfft, x, options).run(stream, y);
}
Array irfftn(Stream &stream, const View &x, const FftnOptions &options) {
  return Call(kIrfft, x, options).run(stream);
}

} // namespace dspk::fft
