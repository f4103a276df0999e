#include "lib/fft/Rows.h"

#include "lib/fft/Tile.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"

#include <utility>

namespace dspk::fft::detail {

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

View asPairs(const View &rows) {
  Dims shape = rows.shape(), strides = rows.strides();
  for (size_t axis = 0; axis < rows.rank(); ++axis)
    strides[axis] /= 2;
  shape[rows.rank() - 1] /= 2;
  strides[rows.rank() - 1] = 1;
  return reinterpret(rows, complexType(rows.type()), shape, strides);
}

bool isPairable(const View &rows) {
  for (size_t axis = 0; axis + 1 < rows.rank(); ++axis)
    if (rows.shape()[axis] > 1 && rows.strides()[axis] % 2 != 0)
      return false;
  return hasDenseRows(rows) && addressOf(rows) % (2 * sizeOf(rows.type())) == 0;
}

View absent(Device device, ElementType type, const Dims &shape) {
  return View(static_cast<void *>(nullptr), type, shape, {}, device);
}

Frames asFrames(const View &rows) {
  int64_t count = rows.shape()[1], width = rows.shape()[2];
  int64_t hop = count > 1 ? rows.strides()[1] : 0, reach = (count - 1) * hop;
  int64_t first = std::max<int64_t>(-reach, 0);
  return {
      reinterpret(rows, rows.type(),
                  {rows.shape()[0], width == 0 ? 0 : std::abs(reach) + width},
                  {rows.strides()[0], 1}, -bytesOf(rows.type(), first)),
      first, hop, width};
}

InputRows::InputRows(Stream &stream, const View &x, ElementType type,
                     std::optional<int64_t> length)
    : rows(length ? cutRows(x, *length) : x) {
  Dims shape = x.shape();
  shape[x.rank() - 1] = length.value_or(lengthOfRows(x));
  if (rows.type() == type && rows.shape() == shape && hasDenseRows(rows))
    return;
  storage = Array(stream, type, shape);
  arrange(stream, rows, storage);
  rows = storage;
}

PairedRows::PairedRows(Stream &stream, const View &x, ElementType type,
                       int64_t length) {
  if (x.type() == realType(type) && x.shape()[2] == length && isPairable(x)) {
    pairs = asPairs(x);
    return;
  }
  storage = Array(stream, realType(type), {x.shape()[0], x.shape()[1], length});
  arrange(stream, x, storage);
  pairs = asPairs(storage);
}

void writeRows(Stream &stream, const View &y, bool isSuitable,
               const std::function<void(const View &)> &write) {
  if (isSuitable)
    return write(y);
  Array rows(stream, y.type(), y.shape());
  write(rows);
  arrange(stream, rows, y);
}

int64_t fewestRows(const View &array) {
  // Fewer columns would waste most of each cache line that is read.
  return hasDenseRows(array)
             ? 1
             : std::clamp<int64_t>(array.shape()[array.rank() - 2], 1, kWide);
}

void forEachBatch(Device device, int64_t rows, int64_t unit, int64_t rowBytes,
                  const std::function<void(int64_t, int64_t)> &work) {
  if (rows == 0)
    return;
  int64_t units = std::max<int64_t>(
      workspaceBytes(device) / std::max<int64_t>(rowBytes, 1) / unit, 1);
  // Batches of one size share their tuning.
  int64_t batches = ceilDiv(rows, units * unit);
  int64_t size = ceilDiv(ceilDiv(rows, unit), batches) * unit;
  for (int64_t begin = 0; begin < rows; begin += size)
    work(begin, std::min(rows, begin + size));
}

void forEachBatch(Device device, const View &x, const View &y, int64_t rowBytes,
                  const RowWork &work) {
  int64_t count = x.shape()[1], unit = std::max(fewestRows(x), fewestRows(y));
  if (kWide * rowBytes <= 2 * workspaceBytes(device))
    unit = kWide;
  forEachBatch(device, x.shape()[0], 1, count * rowBytes,
               [&](int64_t first, int64_t last) {
                 forEachBatch(
                     device, count, unit, (last - first) * rowBytes,
                     [&](int64_t begin, int64_t end) {
                       work(x.slice(0, first, last).slice(1, begin, end),
                            y.slice(0, first, last).slice(1, begin, end));
                     });
               });
}

/// The same memory with its first two axes as one, if the rows are dense and
/// evenly spaced.
static std::optional<View> asMatrix(const View &rows) {
  int64_t outer = rows.shape()[0], inner = rows.shape()[1];
  if (!hasDenseRows(rows) || (outer > 1 && inner > 1 &&
                              rows.strides()[0] != inner * rows.strides()[1]))
    return std::nullopt;
  return reinterpret(rows, rows.type(), {outer * inner, lengthOfRows(rows)},
                     {rows.strides()[inner > 1 ? 1 : 0], 1});
}

void forEachMatrix(Stream &stream, const View &x, const View &y,
                   const RowForm &form, const RowWork &work) {
  auto runBatch = [&](const View &from, const View &to) {
    int64_t count = to.shape()[0] * to.shape()[1];
    Array copy;
    std::optional<View> input, output = asMatrix(to);
    if (from.type() == form.type && lengthOfRows(from) >= form.length)
      input = asMatrix(cutRows(from, form.length));
    if (!input) {
      copy = Array(stream, form.type,
                   {from.shape()[0], from.shape()[1], form.length});
      arrange(stream, from, copy);
      input = copy.view().reshape({count, form.length});
    }
    writeRows(stream, to, output.has_value(), [&](const View &rows) {
      work(*input, output ? *output : rows.reshape({count, lengthOfRows(to)}));
    });
  };
  forEachBatch(stream.device(), x, y, form.bytes, runBatch);
}

void forEachMatrix(Stream &stream, const View &x, const View &y, size_t axis,
                   const RowForm &form, const RowWork &work) {
  alongAxis(stream, x, y, axis, [&](const View &from, const View &to) {
    forEachMatrix(stream, from, to, form, work);
  });
}

void alongAxis(Stream &stream, const View &x, const View &y, size_t axis,
               const RowWork &work) {
  struct Other {
    int64_t length = 1, fromStride = 0, stride = 0;
  };
  std::array<Other, kMaxRank> others;
  size_t count = 0;
  for (int64_t index : axesByStride(y.strides())) {
    Other next{y.shape()[index], x.strides()[index], y.strides()[index]};
    if (std::cmp_equal(index, axis) || next.length == 1)
      continue;
    if (Other &last = others[std::max<size_t>(count, 1) - 1];
        count > 0 && next.fromStride == last.fromStride * last.length &&
        next.stride == last.stride * last.length)
      last.length *= next.length;
    else
      others[count++] = next;
  }
  if (count > 2) {
    Array from(stream, sampleType(x, y.type()), x.shape()),
        to(stream, y.type(), y.shape());
    arrange(stream, x, from);
    alongAxis(stream, from, to, axis, work);
    return arrange(stream, to, y);
  }
  auto viewOf = [&](const View &array, int64_t Other::*stride) {
    return reinterpret(
        array, array.type(),
        {others[1].length, others[0].length, array.shape()[axis]},
        {others[1].*stride, others[0].*stride, array.strides()[axis]});
  };
  work(viewOf(x, &Other::fromStride), viewOf(y, &Other::stride));
}

} // namespace dspk::fft::detail
