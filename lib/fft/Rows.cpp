#include "lib/fft/Rows.h"

#include "lib/signal/Samples.h"
#include "rows.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::fft::detail {
namespace {

using dspk::detail::ceilDiv;
using dspk::detail::reinterpret;
using dspk::detail::reject;

/// Fewer columns would waste most of each cache line that is read.
constexpr int64_t kFewestColumns = 16;

} // namespace

void checkInput(std::string_view call, const View &x, Domain domain,
                ElementType result) {
  ElementType type = x.type(), real = realType(result);
  bool isReal =
      type == real || type == ElementType::I16 || type == ElementType::U16;
  if ((isReal && domain != Domain::Complex) ||
      (type == complexType(result) && domain != Domain::Real))
    return;
  std::string reals = fmt::format("{}, i16 or u16", toString(real));
  std::string complex(toString(complexType(result)));
  reject("{}: 'x' is {}, but for {} results must be {}", call, toString(type),
         toString(result),
         domain == Domain::Real      ? reals
         : domain == Domain::Complex ? complex
                                     : complex + ", " + reals);
}

View asPairs(const View &matrix) {
  return reinterpret(matrix, complexType(matrix.type()),
                     {matrix.shape()[0], matrix.shape()[1] / 2},
                     {matrix.strides()[0] / 2, 1});
}

bool isPairable(const View &matrix) {
  auto address = reinterpret_cast<uintptr_t>(matrix.address());
  return hasDenseRows(matrix) && address % (2 * sizeOf(matrix.type())) == 0 &&
         (matrix.shape()[0] == 1 || matrix.strides()[0] % 2 == 0);
}

void pad(Stream &stream, const View &x, const View &y) {
  if (x.empty())
    return stream.zero(y);
  if (isInteger(x.type())) {
    int64_t kept = std::min(x.shape()[1], y.shape()[1]);
    signal::detail::RealSamples numbers(stream, x.slice(1, 0, kept),
                                        realType(y.type()));
    return pad(stream, numbers.view(), y);
  }
  if (isComplex(x.type()) != isComplex(y.type()))
    return kernels::padAsComplex(
        stream, InputRows(stream, x, x.type(), x.shape()[1]), y);
  // The kernels are fast where they write dense rows.
  bool flip = !hasDenseRows(y) && x.shape() == y.shape();
  (isComplex(y.type()) ? kernels::padComplex : kernels::padReal)(
      stream, flip ? x.transpose() : x, flip ? y.transpose() : y);
}

InputRows::InputRows(Stream &stream, const View &x, ElementType type,
                     int64_t length)
    : rows(x.slice(1, 0, std::min(length, x.shape()[1]))) {
  if (rows.type() == type && rows.shape()[1] == length && hasDenseRows(rows))
    return;
  storage = Array(stream, type, {x.shape()[0], length});
  pad(stream, rows, storage);
  rows = storage;
}

void writeRows(Stream &stream, const View &y,
               const std::function<void(const View &)> &write) {
  if (hasDenseRows(y))
    return write(y);
  Array rows(stream, y.type(), y.shape());
  write(rows);
  pad(stream, rows, y);
}

int64_t fewestRows(const View &matrix) {
  return hasDenseRows(matrix)
             ? 1
             : std::clamp<int64_t>(matrix.shape()[0], 1, kFewestColumns);
}

void forEachBatch(Device device, int64_t rows, int64_t unit, int64_t rowBytes,
                  const std::function<void(int64_t, int64_t)> &work) {
  if (rows == 0)
    return;
  int64_t units =
      std::max<int64_t>(workspaceBytes(device) / rowBytes / unit, 1);
  // Batches of one size share their tuning.
  int64_t batches = ceilDiv(rows, units * unit);
  int64_t size = ceilDiv(ceilDiv(rows, unit), batches) * unit;
  for (int64_t begin = 0; begin < rows; begin += size)
    work(begin, std::min(rows, begin + size));
}

void forEachBatch(Device device, const View &x, const View &y, int64_t rowBytes,
                  const std::function<void(const View &, const View &)> &work) {
  forEachBatch(device, x.shape()[0], std::max(fewestRows(x), fewestRows(y)),
               rowBytes, [&](int64_t begin, int64_t end) {
                 work(x.slice(0, begin, end), y.slice(0, begin, end));
               });
}

} // namespace dspk::fft::detail
