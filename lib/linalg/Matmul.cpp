// The matrix product, whole or in slices of its inner axis.

#include "dspk/Matmul.h"

#include "dspk/Plan.h"
#include "lib/linalg/Support.h"
#include "lib/support/Arrange.h"
#include "matmul.dspk.h"

namespace dspk::linalg {
namespace {

using namespace detail;

/// Shorter slices give more parallel work, and more partial products to sum.
constexpr int64_t kShortestSlice = 256;

/// A shorter axis rounds little, and slices would not repay their launches.
constexpr int64_t kShortestToSlice = 2048;

/// The outputs, over all slices, that keep a multiprocessor or a CPU thread
/// busy. More evens out the load, and takes more memory.
constexpr int64_t kOutputsPerWorker = 32768;

/// One thread sums an output's slices, so more of them make a longer tail.
constexpr int64_t kMostSlices = 512;

/// An operand with no dense axis is copied if each element is used so often.
/// Fewer uses would not repay the copy.
constexpr int64_t kUsesToCopy = 8;

/// A right operand whose elements are used so often is given dense rows if the
/// inner axis is short, and else dense columns if it has few. Beyond these
/// limits, the kernel does as well with it as it lies.
constexpr int64_t kFewColumns = 4;
constexpr int64_t kShortInner = 64;
constexpr int64_t kUsesToTurn = 64;

/// An operand as a batch. A vector is one row on the left, and one column on
/// the right.
View asLeft(const View &a) {
  return asBatch(a.rank() == 1 ? a.insertAxis(0) : a);
}
View asRight(const View &b) {
  return asBatch(b.rank() == 1 ? b.insertAxis(1) : b);
}

Dims productShape(const View &a, const View &b) {
  if (isInteger(a.type()))
    reject("matmul: 'a' is {}, but must be f32, f64, c64 or c128",
           toString(a.type()));
  if (b.type() != a.type())
    reject("matmul: 'b' is {}, but must be {} as 'a' is", toString(b.type()),
           toString(a.type()));
  auto refuse = [&](std::string_view reason) {
    reject("matmul: cannot multiply {} by {}: {}", toString(a.shape()),
           toString(b.shape()), reason);
  };
  if (std::min(a.rank(), b.rank()) < 1 || std::max(a.rank(), b.rank()) > 3)
    refuse("each must be a vector, a matrix or a batch of matrices");
  Dims left = asLeft(a).shape();
  Dims right = asRight(b).shape();
  if (left[2] != right[1])
    refuse("the inner lengths differ");
  if (left[0] != right[0] && left[0] != 1 && right[0] != 1)
    refuse("the batches differ");
  Dims shape;
  if (a.rank() == 3 || b.rank() == 3)
    shape.push_back(left[0] == 1 ? right[0] : left[0]);
  if (a.rank() > 1)
    shape.push_back(left[1]);
  if (b.rank() > 1)
    shape.push_back(right[2]);
  return shape;
}

View broadcast(const View &array, int64_t count) {
  View batch = asBatch(array);
  return batch.shape()[0] == count ? batch
                                   : batch.select(0, 0).insertAxis(0, count);
}

bool hasDenseColumns(const View &batch) {
  return batch.strides()[1] == 1 && batch.shape()[1] > 1;
}

int64_t countSlices(Device device, int64_t inner, int64_t outputs) {
  if (inner < kShortestToSlice)
    return 1;
  return std::min({inner / kShortestSlice,
                   countWorkers(device) * kOutputsPerWorker / outputs,
                   kMostSlices});
}

void launch(Stream &stream, const View &a, const View &b, const View &c) {
  if (c.shape()[2] == 1)
    kernels::matvec(stream, a, b.select(2, 0), c.select(2, 0));
  else
    kernels::matmul(stream, a, b, c);
}

void multiplyWhole(Stream &stream, std::span<const View> arrays) {
  launch(stream, arrays[0], arrays[1], arrays[2]);
}

/// Each product in turn, with its slices as the kernel's batch.
void multiplyInSlices(Stream &stream, std::span<const View> arrays) {
  const View &c = arrays[2];
  int64_t inner = arrays[0].shape()[2];
  int64_t wanted =
      countSlices(stream.device(), inner, c.shape()[1] * c.shape()[2]);
  int64_t length = ceilDiv(inner, wanted * kShortestSlice) * kShortestSlice;
  int64_t whole = inner / length;
  int64_t slices = ceilDiv(inner, length);
  Array storage(stream, c.type(), {slices, c.shape()[1], c.shape()[2]});
  const View &parts = storage;
  for (int64_t index = 0; index < c.shape()[0]; ++index) {
    View a = arrays[0].select(0, index);
    View b = arrays[1].select(0, index);
    launch(stream, splitAxis(a, 1, length).transpose(), splitAxis(b, 0, length),
           parts.slice(0, 0, whole));
    if (whole < slices)
      launch(stream, asBatch(a.slice(1, whole * length, inner)),
             asBatch(b.slice(0, whole * length, inner)),
             parts.slice(0, whole, slices));
    kernels::sumSlices(stream, parts, c.select(0, index));
  }
}

void multiply(Stream &stream, const View &a, const View &b, const View &c) {
  int64_t slices = countSlices(stream.device(), a.shape()[2], c.elementCount());
  if (slices <= c.shape()[0])
    return launch(stream, a, b, c);

  // Slices come first, as they also round less.
  Kernel kernel =
      c.shape()[2] == 1 ? kernels::matvecKernel() : kernels::matmulKernel();
  Plan plans[] = {
      {"slices", 1, {kernel, kernels::sumSlicesKernel()}, multiplyInSlices},
      {"whole", 2, {kernel}, multiplyWhole}};
  runBestPlan(stream,
              {"matmul", {{a, Access::In}, {b, Access::In}, {c, Access::Out}}},
              plans);
}

/// A copy of a batch in which `axis` is dense.
Array densify(Stream &stream, const View &batch, size_t axis) {
  const Dims &shape = batch.shape();
  Dims strides = rowMajorStrides(shape);
  if (axis == 1)
    strides = {strides[0], 1, shape[1]};
  Array copy(stream, batch.type(), shape, strides);
  dspk::detail::arrange(stream, batch, copy);
  return copy;
}

bool isDenseAlong(const View &batch, size_t axis) {
  return batch.strides()[axis] == 1 || batch.shape()[axis] <= 1;
}

/// The axis of a batch's matrices along which their elements lie closest.
size_t nearerAxis(const View &batch) {
  if (std::min(batch.shape()[1], batch.shape()[2]) == 1)
    return batch.shape()[2] == 1 ? 2 : 1;
  return std::abs(batch.strides()[1]) < std::abs(batch.strides()[2]) ? 1 : 2;
}

/// c = a b, for batches, of which `a` and `b` may have just one matrix.
struct Product {
  View a;
  View b;
  View c;

  /// c' = b' a'.
  Product transposed() const {
    return {b.transpose(1, 2), a.transpose(1, 2), c.transpose(1, 2)};
  }
};

void multiplyReal(Stream &stream, Product product) {
  // The kernels are fast for a column, and for dense rows of the product.
  auto &[a, b, c] = product;
  if (c.shape()[2] > 1 && (c.shape()[1] == 1 || hasDenseColumns(c)))
    product = product.transposed();

  Array left, right;
  auto densifyIf = [&](bool repays, View &batch, size_t axis, Array &copy) {
    if (repays && !isDenseAlong(batch, axis)) {
      copy = densify(stream, batch, axis);
      batch = copy;
    }
  };
  int64_t rows = c.shape()[1], columns = c.shape()[2];
  size_t axisOfA = nearerAxis(a), axisOfB = columns == 1 ? 1 : nearerAxis(b);
  // A core's vectors should run along an axis that fills them.
  if (columns > 1 && rows >= kUsesToTurn &&
      teamsPerUnit(stream.device()) == 1) {
    if (a.shape()[2] <= kShortInner)
      axisOfB = 2;
    else if (columns <= kFewColumns && axisOfA == 2)
      axisOfB = 1;
  }
  densifyIf(columns >= kUsesToCopy, a, axisOfA, left);
  densifyIf(rows >= kUsesToCopy, b, axisOfB, right);
  multiply(stream, broadcast(a, c.shape()[0]), broadcast(b, c.shape()[0]), c);
}

/// A complex batch that is dense along `axis`, as a real one that is twice as
/// long there.
View interleaved(const View &batch, size_t axis) {
  Dims shape = batch.shape(), strides = batch.strides();
  for (size_t each = 0; each < shape.size(); ++each)
    strides[each] *= 2;
  shape[axis] *= 2;
  strides[axis] = 1;
  return dspk::detail::reinterpret(batch, dspk::detail::realType(batch.type()),
                                   shape, strides);
}

/// The elements that are copied to make a batch dense along `axis`.
int64_t costToDensify(const View &batch, size_t axis) {
  return isDenseAlong(batch, axis) ? 0 : batch.elementCount();
}

/// A complex product is a real one in which either `b` or `c` has each row
/// twice. These are the elements that each way copies.
int64_t costToExpand(const Product &product) {
  return isDenseAlong(product.c, 2)
             ? costToDensify(product.a, 2) + 2 * product.b.elementCount()
             : INT64_MAX;
}
int64_t costToJoin(const Product &product) {
  return costToDensify(product.a, 1) + costToDensify(product.b, 2) +
         (isDenseAlong(product.c, 2) ? 2 : 4) * product.c.elementCount();
}

void multiplyComplex(Stream &stream, Product product) {
  auto cost = [](const Product &each) {
    return std::min(costToExpand(each), costToJoin(each));
  };
  if (cost(product.transposed()) < cost(product))
    product = product.transposed();
  bool expands = costToExpand(product) <= costToJoin(product);

  auto &[a, b, c] = product;
  Array left, right;
  size_t axis = expands ? 2 : 1;
  if (!isDenseAlong(a, axis))
    a = left = densify(stream, a, axis);
  if (!expands && !isDenseAlong(b, 2))
    b = right = densify(stream, b, 2);
  Dims single = expands ? b.shape() : c.shape();
  Array pairs(stream, c.type(), {single[0], single[1], 2, single[2]});
  View doubled = interleaved(
      pairs.view().reshape({single[0], 2 * single[1], single[2]}), 2);
  if (expands) {
    kernels::expandComplex(stream, b, pairs);
    multiplyReal(stream, {interleaved(a, 2), doubled, interleaved(c, 2)});
  } else {
    multiplyReal(stream, {interleaved(a, 1), interleaved(b, 2), doubled});
    kernels::joinComplex(stream, pairs, c);
  }
}

} // namespace

void matmul(Stream &stream, const View &a, const View &b, const View &c) {
  checkArray("matmul", "c", c, a.type(), productShape(a, b));
  if (c.empty())
    return;
  if (a.empty())
    return stream.zero(c);
  View product = b.rank() == 1 ? c.insertAxis(c.rank()) : c;
  if (a.rank() == 1)
    product = product.insertAxis(product.rank() - 1);
  (isComplex(c.type()) ? multiplyComplex : multiplyReal)(
      stream, {asLeft(a), asRight(b), asBatch(product)});
}

Array matmul(Stream &stream, const View &a, const View &b) {
  Array c(stream, a.type(), productShape(a, b));
  matmul(stream, a, b, c);
  return c;
}

} // namespace dspk::linalg
