#include "lib/support/RowBatches.h"

#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"

#include <optional>
#include <ranges>
#include <utility>

namespace dspk::detail {
namespace {

/// The fewest rows that are copied together where they are not dense. Fewer
/// would stay in a smaller cache, but waste most of each line that is read.
constexpr int64_t kFewestStridedRows = 16;

bool hasDenseRows(const View &array) {
  size_t last = array.rank() - 1;
  return array.shape()[last] <= 1 || array.strides()[last] == 1;
}

int64_t countRows(const View &array) {
  int64_t rows = 1;
  for (size_t axis = 0; axis + 1 < array.rank(); ++axis)
    rows *= array.shape()[axis];
  return rows;
}

/// The same memory with all axes but the last as one, if its rows are dense and
/// evenly spaced.
std::optional<View> asMatrix(const View &array) {
  if (!hasDenseRows(array))
    return std::nullopt;
  int64_t length = array.shape()[array.rank() - 1], rows = 1, stride = length;
  for (size_t axis = array.rank() - 1; axis-- > 0;) {
    if (rows == 1 && array.shape()[axis] > 1)
      stride = array.strides()[axis];
    if (array.shape()[axis] > 1 && array.strides()[axis] != rows * stride)
      return std::nullopt;
    rows *= array.shape()[axis];
  }
  return reinterpret(array, array.type(), {rows, length}, {stride, 1});
}

/// Arrays whose last axis is that of the rows, cut along their first.
struct Batches {
  Stream &stream;
  const RowForm &form;
  const RowWork &work;
  int64_t mostRows;

  void visit(const View &x, const View &y) const {
    int64_t rows = countRows(y), count = y.shape()[0];
    if (rows <= mostRows)
      return run(x, y);
    int64_t step = mostRows / (rows / count);
    for (int64_t i = 0; i < count; i += std::max<int64_t>(step, 1)) {
      int64_t end = std::min(i + step, count);
      if (step == 0)
        visit(x.select(0, i), y.select(0, i));
      else
        run(x.slice(0, i, end), y.slice(0, i, end));
    }
  }

  void run(const View &x, const View &y) const {
    size_t last = x.rank() - 1;
    Array input, output;
    std::optional<View> from, to = asMatrix(y);
    if (x.type() == form.type && x.shape()[last] >= form.length)
      from = asMatrix(x.slice(last, 0, form.length));
    if (!from) {
      Dims shape = x.shape();
      shape[last] = form.length;
      input = Array(stream, form.type, shape);
      arrange(stream, x, input);
      from = asMatrix(input);
    }
    if (to)
      return work(*from, *to);
    output = Array(stream, y.type(), y.shape());
    work(*from, output.view().reshape({countRows(y), y.shape()[last]}));
    arrange(stream, output, y);
  }
};

} // namespace

void checkAxis(std::string_view call, const View &x, size_t axis) {
  if (axis >= x.rank())
    reject("{}: 'x' has shape {}, and so no axis {}", call, toString(x.shape()),
           axis);
}

void checkSamples(std::string_view call, const View &x, ElementType type) {
  using enum ElementType;
  bool isCount = x.type() == I16 || x.type() == U16;
  if (isInteger(x.type()) ? !isCount : realType(x.type()) != realType(type))
    reject("{}: 'x' is {}, but for {} results must have their precision, or be "
           "i16 or u16",
           call, toString(x.type()), toString(type));
}

Array allocateLike(Stream &stream, const View &model, ElementType type,
                   const Dims &shape) {
  if (shape.empty())
    return {stream, type, shape};
  return {stream, type, shape,
          stridesAlong(model, shape, axesByStride(model.strides())[0])};
}

void forEachRowBatch(Stream &stream, const View &x, const View &y, size_t axis,
                     const RowForm &form, const RowWork &work) {
  if (y.empty())
    return;
  Dims order = axesByStride(y.strides());
  auto reorder = [&](const View &array) {
    Dims shape, strides;
    for (size_t other : order | std::views::reverse)
      if (other != axis) {
        shape.push_back(array.shape()[other]);
        strides.push_back(array.strides()[other]);
      }
    shape.push_back(array.shape()[axis]);
    strides.push_back(array.strides()[axis]);
    return reinterpret(array, array.type(), shape, strides);
  };
  View from = reorder(x), to = reorder(y);
  int64_t unit =
      hasDenseRows(from) && hasDenseRows(to) ? 1 : kFewestStridedRows;
  int64_t units = workspaceBytes(stream.device()) / form.bytes / unit;
  Batches{stream, form, work, std::max<int64_t>(units, 1) * unit}.visit(from,
                                                                        to);
}

} // namespace dspk::detail
