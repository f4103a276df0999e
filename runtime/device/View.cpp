#include "dspk/View.h"

#include "runtime/device/Geometry.h"
#include "runtime/device/MemoryPool.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Text.h"

namespace dspk {

using namespace detail;

void Dims::push_back(int64_t value) {
  if (count == kMaxRank)
    reject("an array may have at most {} axes", kMaxRank);
  values[count++] = value;
}

std::string toString(const Dims &dims) {
  return fmt::format("[{}]",
                     join(dims, [](int64_t n) { return std::to_string(n); }));
}

static Dims denseStrides(const Dims &shape, bool rowMajor) {
  Dims strides = shape;
  int64_t stride = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    size_t axis = rowMajor ? shape.size() - 1 - i : i;
    strides[axis] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(shape[axis], 1),
                               &stride))
      reject("an array of shape {} is too large to address", toString(shape));
  }
  return strides;
}

Dims rowMajorStrides(const Dims &shape) { return denseStrides(shape, true); }
Dims columnMajorStrides(const Dims &shape) {
  return denseStrides(shape, false);
}

static void checkAxis(size_t axis, size_t rank) {
  if (axis >= rank)
    reject("axis {} is out of range for an array of rank {}", axis, rank);
}

/// Device addresses are not pointers to objects, so this avoids pointer
/// arithmetic.
static void *advance(const View &view, int64_t elements) {
  return reinterpret_cast<void *>(addressOf(view) +
                                  elements * sizeOf(view.type()));
}

View::View() : lengths{0}, steps{1}, location(Device::cpu()) {}

View::View(void *data, ElementType type, const Dims &shape, const Dims &strides,
           Device device)
    : origin(data), lengths(shape),
      steps(strides.empty() ? rowMajorStrides(shape) : strides),
      location(device), elementType(type) {
  if (type > ElementType::C128)
    reject("{} is not an element type", static_cast<int>(type));
  extentOf(lengths, steps);
}

View::View(const void *data, ElementType type, const Dims &shape,
           const Dims &strides, Device device)
    : View(const_cast<void *>(data), type, shape, strides, device) {
  constant = true;
}

int64_t View::elementCount() const {
  int64_t count = 1;
  for (int64_t length : lengths)
    count *= length;
  return count;
}

bool View::isContiguous() const {
  Dims dense = rowMajorStrides(lengths);
  for (size_t axis = 0; axis < rank(); ++axis)
    if (lengths[axis] > 1 && steps[axis] != dense[axis])
      return empty();
  return true;
}

void View::checkHostAccess(ElementType type, bool write) const {
  if (!location.isCpu())
    reject("the array is on {}; copy it to the CPU to read it",
           location.name());
  if (type != elementType)
    reject("the array holds {}, not {}", toString(elementType), toString(type));
  if (write && constant)
    reject("the array is read-only; ask for const elements");
  if (isDangling(*this))
    reject("the array's buffer has been destroyed");
}

View View::slice(size_t axis, int64_t begin, int64_t end, int64_t step) const {
  checkAxis(axis, rank());
  if (begin < 0 || begin > end || end > lengths[axis])
    reject("the slice [{}, {}) lies outside axis {} of the shape {}", begin,
           end, axis, toString(lengths));
  if (step < 1)
    reject("a slice's step must be positive, not {}; see View::reverse", step);
  View result = *this;
  result.origin = advance(*this, begin * steps[axis]);
  result.lengths[axis] = begin == end ? 0 : (end - begin - 1) / step + 1;
  if (result.lengths[axis] > 1)
    result.steps[axis] *= step;
  return result;
}

View View::select(size_t axis, int64_t index) const {
  checkAxis(axis, rank());
  if (index < 0 || index >= lengths[axis])
    reject("index {} lies outside axis {} of the shape {}", index, axis,
           toString(lengths));
  View result = *this;
  result.origin = advance(*this, index * steps[axis]);
  result.lengths = result.steps = Dims();
  for (size_t kept = 0; kept < rank(); ++kept) {
    if (kept == axis)
      continue;
    result.lengths.push_back(lengths[kept]);
    result.steps.push_back(steps[kept]);
  }
  return result;
}

View View::insertAxis(size_t axis, int64_t length) const {
  checkAxis(axis, rank() + 1);
  View result = *this;
  result.lengths.push_back(length);
  result.steps.push_back(0);
  for (size_t i = rank(); i > axis; --i)
    result = result.transpose(i, i - 1);
  extentOf(result);
  return result;
}

View View::reverse(size_t axis) const {
  checkAxis(axis, rank());
  View result = *this;
  if (lengths[axis] > 1) {
    result.origin = advance(*this, (lengths[axis] - 1) * steps[axis]);
    result.steps[axis] = -steps[axis];
  }
  return result;
}

View View::transpose(size_t first, size_t second) const {
  checkAxis(std::max(first, second), rank());
  View result = *this;
  std::swap(result.lengths[first], result.lengths[second]);
  std::swap(result.steps[first], result.steps[second]);
  return result;
}

View View::reshape(const Dims &shape) const {
  if (!isContiguous())
    reject("an array of shape {} and strides {} is not contiguous, so it "
           "cannot be reshaped",
           toString(lengths), toString(steps));
  View result = *this;
  result.lengths = shape;
  result.steps = rowMajorStrides(shape);
  if (extentOf(result).size() != elementCount())
    reject("an array of {} elements cannot take the shape {}", elementCount(),
           toString(shape));
  return result;
}

View View::readOnly() const {
  View result = *this;
  result.constant = true;
  return result;
}

} // namespace dspk
