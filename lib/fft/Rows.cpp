#include "lib/fft/Rows.h"

#include "lib/signal/Samples.h"
#include "rows.dspk.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Internals.h"

namespace dspk::fft::detail {
namespace {

using dspk::detail::ceilDiv;
using dspk::detail::Internals;
using dspk::detail::reject;

/// Less would cost more launches, and more would leave a core's cache.
constexpr int64_t kCpuWorkspaceBytesPerThread = int64_t{1} << 20;
/// Less would leave a GPU idle at the end of each launch, for a larger share of
/// the time; more would only take memory.
constexpr int64_t kGpuWorkspaceBytes = int64_t{256} << 20;
/// Fewer columns would waste most of each cache line that is read.
constexpr int64_t kFewestColumns = 16;

/// Other elements in the memory of `array`, from `offset` bytes on.
View reinterpret(const View &array, ElementType type, const Dims &shape,
                 const Dims &strides, size_t offset = 0) {
  View result(
      static_cast<void *>(static_cast<char *>(array.address()) + offset), type,
      shape, strides, array.device());
  // The pool must still see which streams use the buffer.
  Internals::block(result) = Internals::block(array);
  Internals::generation(result) = Internals::generation(array);
  return array.isReadOnly() ? result.readOnly() : result;
}

View partOf(const View &array, size_t part) {
  ElementType type = realType(array.type());
  Dims strides;
  for (int64_t stride : array.strides())
    strides.push_back(2 * stride);
  return reinterpret(array, type, array.shape(), strides, part * sizeOf(type));
}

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

void checkApart(std::string_view call, const View &input, const View &y) {
  if (dspk::detail::mayOverlap(input, y))
    reject("{}: the output overlaps an input", call);
  if (dspk::detail::mayOverlapItself(y))
    reject("{}: the output overlaps itself", call);
}

View realPart(const View &array) { return partOf(array, 0); }
View imaginaryPart(const View &array) { return partOf(array, 1); }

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

int64_t workspaceBytes(Device device) {
  return device.isCpu() ? kCpuWorkspaceBytesPerThread * threadLimit()
                        : kGpuWorkspaceBytes;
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
