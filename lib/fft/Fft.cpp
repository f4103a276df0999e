#include "dspk/Fft.h"

#include "lib/fft/Transform.h"
#include "lib/signal/Channels.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::fft {
namespace {

using namespace detail;
using signal::detail::Channels;

/// What sets the four calls apart.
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

int64_t lengthOf(const Kind &kind, const Channels &x,
                 const FftOptions &options) {
  int64_t length = options.length.value_or(
      kind.readsHalf() ? 2 * (x.samples() - 1) : x.samples());
  checkLength(kind.name, length);
  return length;
}

Channels::Result resultOf(const Kind &kind, ElementType precision,
                          int64_t length) {
  return {kind.readsHalf() ? realType(precision) : complexType(precision),
          kind.writesHalf() ? length / 2 + 1 : length};
}

double scaleOf(const Kind &kind, Norm norm, int64_t length) {
  double whole = 1 / static_cast<double>(length);
  switch (norm) {
  case Norm::Backward:
    return kind.direction == Direction::Inverse ? whole : 1;
  case Norm::Ortho:
    return std::sqrt(whole);
  case Norm::Forward:
    return kind.direction == Direction::Forward ? whole : 1;
  }
  dspk::detail::reject("{}: {} is not a norm", kind.name,
                       static_cast<int>(norm));
}

void run(const Kind &kind, Stream &stream, const View &x, const View &y,
         const FftOptions &options) {
  Channels input(kind.name, "x", x, options.axis);
  int64_t length = lengthOf(kind, input, options);
  double scale = scaleOf(kind, options.norm, length);
  View from = input.matrix().transpose();
  View to =
      input.matrixOf("y", y, resultOf(kind, y.type(), length)).transpose();
  checkInput(kind.name, x, kind.input, y.type());
  checkApart(kind.name, x, y);
  if (y.empty())
    return;
  if (kind.writesHalf())
    RealTransform(stream, y.type(), length).forward(from, to, scale);
  else if (kind.readsHalf())
    RealTransform(stream, y.type(), length).inverse(from, to, scale);
  else
    Transform(stream, y.type(), length).run(from, to, kind.direction, scale);
}

Array run(const Kind &kind, Stream &stream, const View &x,
          const FftOptions &options) {
  Channels input(kind.name, "x", x, options.axis);
  Array y = input.allocate(
      stream, resultOf(kind, x.type(), lengthOf(kind, input, options)));
  run(kind, stream, x, y, options);
  return y;
}

} // namespace

void fft(Stream &stream, const View &x, const View &y,
         const FftOptions &options) {
  run(kFft, stream, x, y, options);
}
Array fft(Stream &stream, const View &x, const FftOptions &options) {
  return run(kFft, stream, x, options);
}

void ifft(Stream &stream, const View &x, const View &y,
          const FftOptions &options) {
  run(kIfft, stream, x, y, options);
}
Array ifft(Stream &stream, const View &x, const FftOptions &options) {
  return run(kIfft, stream, x, options);
}

void rfft(Stream &stream, const View &x, const View &y,
          const FftOptions &options) {
  run(kRfft, stream, x, y, options);
}
Array rfft(Stream &stream, const View &x, const FftOptions &options) {
  return run(kRfft, stream, x, options);
}

void irfft(Stream &stream, const View &x, const View &y,
           const FftOptions &options) {
  run(kIrfft, stream, x, y, options);
}
Array irfft(Stream &stream, const View &x, const FftOptions &options) {
  return run(kIrfft, stream, x, options);
}

} // namespace dspk::fft
