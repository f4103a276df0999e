#include "lib/arrays/Walk.h"

#include "lib/support/Arrays.h"
#include "runtime/device/Geometry.h"

#include <bit>
#include <cstdlib>

namespace dspk::arrays::detail {

using namespace dspk::detail;

// After Granlund and Montgomery.
Divisor::Divisor(uint64_t divisor)
    : shift(31 + std::bit_width(divisor - 1)),
      multiplier(static_cast<int64_t>(((uint64_t{1} << shift) + divisor - 1) /
                                      divisor)) {}

/// Along the axis that is `fromEnd` before the last; 0 where it broadcasts.
static int64_t strideOf(const View *array, size_t fromEnd) {
  if (!array || fromEnd >= array->rank())
    return 0;
  size_t axis = array->rank() - 1 - fromEnd;
  return array->shape()[axis] == 1 ? 0 : array->strides()[axis];
}

Walk::Walk(const std::array<const View *, kSlots> &arrays) : arrays(arrays) {
  const View &written = *arrays[0];
  for (int64_t index : axesByStride(written.strides())) {
    Axis next{written.shape()[index]};
    if (next.length == 1)
      continue;
    bool merges = count > 0;
    for (size_t slot = 0; slot < kSlots; ++slot) {
      int64_t &stride = next.strides[slot];
      stride = strideOf(arrays[slot], written.rank() - 1 - index);
      if (written.strides()[index] < 0) {
        starts[slot] += (next.length - 1) * stride;
        stride = -stride;
      }
      merges = merges &&
               stride == axes[count - 1].strides[slot] * axes[count - 1].length;
    }
    if (merges)
      axes[count - 1].length *= next.length;
    else
      axes[count++] = next;
  }
}

int64_t Walk::size() const {
  int64_t elements = 1;
  for (size_t i = 0; i < count; ++i)
    elements *= axes[i].length;
  return elements;
}

bool Walk::isDense(size_t slot) const {
  int64_t stride = 1;
  for (size_t i = 0; i < count; stride *= axes[i++].length)
    if (axes[i].length > 1 && axes[i].strides[slot] != stride)
      return false;
  return true;
}

bool Walk::isConstant(size_t slot) const {
  return std::all_of(axes.begin(), axes.begin() + count,
                     [&](const Axis &axis) { return axis.strides[slot] == 0; });
}

bool Walk::isTransposed(size_t slot) const {
  for (size_t i = 1; i < count; ++i)
    if (int64_t stride = std::abs(axes[i].strides[slot]);
        stride != 0 && stride < std::abs(axes[0].strides[slot]))
      return true;
  return false;
}

View Walk::view(size_t slot) const {
  Dims shape, strides;
  for (size_t i = count; i-- > 0;) {
    shape.push_back(axes[i].length);
    strides.push_back(axes[i].strides[slot]);
  }
  ElementType type = arrays[slot]->type();
  return reinterpret(*arrays[slot], type, shape, strides,
                     bytesOf(type, starts[slot]));
}

View Walk::row(size_t slot, ElementType type) const {
  ElementType own = arrays[slot]->type();
  int64_t length = bytesOf(own, size()) / bytesOf(type, 1);
  return reinterpret(*arrays[slot], type, {1, length}, {length, 1},
                     bytesOf(own, starts[slot]));
}

void Walk::forEachPiece(int64_t most,
                        const std::function<void(const Walk &)> &visit) const {
  int64_t elements = size();
  if (elements <= most)
    return visit(*this);
  const Axis &outer = axes[count - 1];
  int64_t step = std::max<int64_t>(most / (elements / outer.length), 1);
  for (int64_t first = 0; first < outer.length; first += step) {
    Walk piece = *this;
    for (size_t slot = 0; slot < kSlots; ++slot)
      piece.starts[slot] += first * outer.strides[slot];
    piece.axes[count - 1].length = std::min(step, outer.length - first);
    piece.count -= piece.axes[count - 1].length == 1;
    piece.forEachPiece(most, visit);
  }
}

} // namespace dspk::arrays::detail
