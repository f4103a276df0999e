#include "dspk/Movement.h"

#include "lib/primitives/Rows.h"
#include "lib/support/Arrange.h"
#include "movement.dspk.h"
#include "runtime/device/Geometry.h"

#include <utility>

namespace dspk::primitives {

using namespace detail;

static Dims transposedShape(const View &x) {
  if (x.rank() != 2)
    reject("transpose: 'x' has shape {}, but must be a matrix",
           toString(x.shape()));
  return {x.shape()[1], x.shape()[0]};
}

void transpose(Stream &stream, const View &x, const View &y) {
  checkArray("transpose", "y", y, x.type(), transposedShape(x));
  if (y.empty())
    return;
  // The elements may already lie in the order that is wanted.
  bool keepsOrder = std::ranges::min(x.shape()) == 1 ||
                    (x.strides()[0] == 1 && y.strides()[1] == 1);
  if ((x.transpose().isContiguous() && y.isContiguous()) ||
      (keepsOrder && !hasTeams(stream.device())))
    stream.copy(x.transpose(), y);
  else
    kernels::transpose(stream, asWholeWords(x), asWholeWords(y));
}

Array transpose(Stream &stream, const View &x) {
  Array y(stream, x.type(), transposedShape(x));
  transpose(stream, x, y);
  return y;
}

namespace {
/// An axis beside the gathered one, in the input and in the output.
struct Beside {
  int64_t length = 1, stride = 1, outStride = 1;
};
} // namespace

/// Takes each two neighbours along the last axis as one word, if both arrays
/// allow that.
static bool tryPairing(View &x, View &y) {
  using enum ElementType;
  size_t bytes = 2 * sizeOf(x.type());
  auto allows = [&](const View &array) {
    auto isEven = [&](size_t axis) {
      return array.shape()[axis] == 1 || array.strides()[axis] % 2 == 0;
    };
    return array.shape()[2] % 2 == 0 && array.strides()[2] == 1 && isEven(0) &&
           isEven(1) && dspk::detail::addressOf(array) % bytes == 0;
  };
  // Wider words would pass as floats, which a device need not keep bit for bit.
  if (bytes > sizeOf(I64) || !allows(x) || !allows(y))
    return false;
  for (View *array : {&x, &y}) {
    const Dims &shape = array->shape(), &strides = array->strides();
    *array = dspk::detail::reinterpret(*array,
                                       bytes == 2   ? I16
                                       : bytes == 4 ? I32
                                                    : I64,
                                       {shape[0], shape[1], shape[2] / 2},
                                       {strides[0] / 2, strides[1] / 2, 1});
  }
  return true;
}

/// Does nothing, and returns false, if the other axes do not merge into two.
static bool tryGathering(Stream &stream, const View &x, const View &indices,
                         size_t axis, const View &y) {
  std::array<Beside, 2> sides;
  size_t count = 0;
  for (int64_t other : dspk::detail::axesByStride(x.strides())) {
    Beside side{x.shape()[other], x.strides()[other], y.strides()[other]};
    if (std::cmp_equal(other, axis) || side.length == 1)
      continue;
    if (Beside *last = count ? &sides[count - 1] : nullptr;
        last && side.stride == last->stride * last->length &&
        side.outStride == last->outStride * last->length)
      last->length *= side.length;
    else if (count == sides.size())
      return false;
    else
      sides[count++] = side;
  }
  auto &[c, a] = sides;
  int64_t wanted = indices.shape()[0];
  if (c.outStride > y.strides()[axis] && c.length > a.length)
    std::swap(a, c);
  using dspk::detail::reinterpret;
  View from = reinterpret(x, x.type(), {a.length, x.shape()[axis], c.length},
                          {a.stride, x.strides()[axis], c.stride});
  View to = reinterpret(y, y.type(), {a.length, wanted, c.length},
                        {a.outStride, y.strides()[axis], c.outStride});
  from = asWholeWords(from);
  to = asWholeWords(to);
  while (tryPairing(from, to))
    ;
  if (to.shape()[2] > 1)
    kernels::gatherRows(stream, from, indices, to);
  else
    kernels::gatherWords(stream, from, indices, to.select(2, 0));
  return true;
}

Array detail::gatherUnchecked(Stream &stream, const View &x,
                              const View &indices, size_t axis) {
  Dims shape = x.shape();
  shape[axis] = indices.shape()[0];
  Array y = dspk::detail::allocateLike(stream, x, x.type(), shape);
  if (y.view().empty())
    return y;
  // A core repeats slices faster once their gaps are gone.
  bool repeatsGaps = !hasTeams(stream.device()) && x.rank() > 1 &&
                     shape[axis] > x.shape()[axis] &&
                     dspk::detail::extentOf(x).size() > x.elementCount();
  if (repeatsGaps || !tryGathering(stream, x, indices, axis, y)) {
    Array dense = dspk::detail::allocateLike(stream, x, x.type(), x.shape());
    dspk::detail::copyStrided(stream, x, dense);
    tryGathering(stream, dense, indices, axis, y);
  }
  return y;
}

Array gather(Stream &stream, const View &x, const View &indices, size_t axis) {
  dspk::detail::checkAxis("gather", x, axis);
  checkVector("gather", "indices", indices);
  checkType("gather", "indices", indices, {ElementType::I64});
  int64_t length = x.shape()[axis];
  if (!indices.empty() && static_cast<uint64_t>(readLargest(stream, indices)) >=
                              static_cast<uint64_t>(length)) {
    auto [least, largest] = readRange(stream, indices);
    if (least < -length || largest >= length)
      reject("gather: index {} is out of range for an axis of {}",
             least < -length ? least : largest, length);
  }
  return gatherUnchecked(stream, x, indices, axis);
}

} // namespace dspk::primitives
