// A box slides along the axis where it is longest. The other axes of the padded
// array are taken as one, in which the box is a list of offsets.

#include "dspk/Elementwise.h"
#include "dspk/Moving.h"

#include "lib/primitives/Rows.h"
#include "lib/signal/MovingMedian.h"
#include "lib/signal/Samples.h"
#include "moving_median.dspk.h"

#include <algorithm>
#include <limits>

namespace dspk::signal {
namespace {

using dspk::detail::reinterpret;
using dspk::detail::reject;

/// F64 holds every integer up to this.
constexpr int64_t kLargestExact = int64_t{1} << 53;

View flatten(const View &dense) {
  return dense.reshape({dense.elementCount()});
}

/// Of each element of a box's first row from its corner.
std::vector<int32_t> listOffsets(const Dims &sizes, const Dims &strides) {
  std::vector<int32_t> offsets = {0};
  for (size_t axis = sizes.size(); --axis > 0;) {
    size_t inner = offsets.size();
    for (int64_t step = 1; step < sizes[axis]; ++step)
      for (size_t each = 0; each < inner; ++each)
        offsets.push_back(
            static_cast<int32_t>(offsets[each] + step * strides[axis]));
  }
  return offsets;
}

/// `y` is real, and `x` of a type that arrange() takes.
void filter(Stream &stream, View x, Dims sizes, View y) {
  size_t longest = std::ranges::max_element(sizes) - sizes.begin();
  x = x.transpose(0, longest);
  y = y.transpose(0, longest);
  std::swap(sizes[0], sizes[longest]);

  Dims shape = x.shape();
  double row = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] += sizes[axis] - 1;
    row *= axis == 0 ? 1 : static_cast<double>(shape[axis]);
  }
  if (row > std::numeric_limits<int32_t>::max())
    reject("medianFilter: a slice of the padded array has over 2^31 elements");
  Array padded = dspk::detail::zeros(stream, y.type(), shape);
  View inner = padded;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    inner = inner.slice(axis, sizes[axis] / 2, shape[axis] - sizes[axis] / 2);
  detail::arrange(stream, x, inner);

  const Dims &strides = inner.strides();
  View rows = padded.view().reshape({shape[0], strides[0]});
  std::vector<int32_t> offsets = listOffsets(sizes, strides);
  Array medians(stream, y.type(), {y.shape()[0], strides[0]});
  if (offsets.size() == 1)
    detail::findMedians(stream, rows, sizes[0], medians);
  else
    detail::findBoxMedians(
        stream, rows, sizes[0],
        Array::copyOf(stream, View::of(std::span(offsets).subspan(1))),
        medians.view().slice(1, 0, strides[0] - offsets.back()));
  detail::arrange(stream, reinterpret(medians, y.type(), y.shape(), strides),
                  y);
}

/// Integers that arrange() does not take, as a dense array of `type`.
Array convertIntegers(Stream &stream, const View &x, ElementType type) {
  Array copy = x.isContiguous() ? Array() : Array::copyOf(stream, x);
  View flat = flatten(x.isContiguous() ? x : copy.view());
  if (sizeOf(x.type()) == sizeof(int64_t)) {
    flat = primitives::detail::asWords(flat);
    auto [least, largest] = primitives::detail::readRange(stream, flat);
    if (largest > kLargestExact ||
        least < (x.type() == ElementType::U64 ? 0 : -kLargestExact))
      reject("medianFilter: 'x' holds an integer beyond 2^53");
  }
  return arrays::convert(stream, flat, type);
}

} // namespace

Array medianFilter(Stream &stream, const View &x, const Dims &sizes) {
  using enum ElementType;
  if (isComplex(x.type()))
    reject("medianFilter: 'x' is {}, but must be real", toString(x.type()));
  if (x.rank() == 0 || sizes.size() != x.rank())
    reject("medianFilter: 'x' has shape {}, and there are {} sizes, but there "
           "must be one for each axis",
           toString(x.shape()), sizes.size());
  if (std::ranges::any_of(sizes, [](int64_t size) { return size % 2 != 1; }))
    reject("medianFilter: the sizes are {}, but must be odd and positive",
           toString(sizes));
  Array y(stream, x.type(), x.shape());
  if (x.empty())
    return y;
  if (!isInteger(x.type())) {
    filter(stream, x, sizes, y);
    return y;
  }
  ElementType exact = sizeOf(x.type()) <= sizeof(int16_t) ? F32 : F64;
  Array medians(stream, exact, x.shape());
  if (x.type() == I16 || x.type() == U16 || x.type() == I32)
    filter(stream, x, sizes, medians);
  else
    filter(stream, convertIntegers(stream, x, exact).view().reshape(x.shape()),
           sizes, medians);
  kernels::restoreIntegers(stream, flatten(medians),
                           primitives::detail::asWords(flatten(y)));
  return y;
}

} // namespace dspk::signal
