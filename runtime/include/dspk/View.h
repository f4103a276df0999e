// Strided arrays in memory that something else owns.

#ifndef DSPK_VIEW_H
#define DSPK_VIEW_H

#include "dspk/Device.h"
#include "dspk/ElementType.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace dspk {

namespace detail {
struct Block;
} // namespace detail

inline constexpr size_t kMaxRank = 8;

/// A number for each axis of an array, held inline.
class Dims {
public:
  Dims() = default;
  Dims(std::span<const int64_t> list) {
    for (int64_t value : list)
      push_back(value);
  }
  Dims(std::initializer_list<int64_t> list)
      : Dims(std::span(list.begin(), list.size())) {}
  Dims(const std::vector<int64_t> &list) : Dims(std::span(list)) {}

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  int64_t &operator[](size_t axis) { return values[axis]; }
  int64_t operator[](size_t axis) const { return values[axis]; }
  const int64_t *begin() const { return values.data(); }
  const int64_t *end() const { return values.data() + count; }

  /// Throws beyond kMaxRank.
  void push_back(int64_t value); // NOLINT(readability-identifier-naming)

  friend bool operator==(const Dims &a, const Dims &b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

private:
  std::array<int64_t, kMaxRank> values{};
  size_t count = 0;
};

/// "[60000, 385]".
std::string toString(const Dims &dims);

/// The strides of a dense array whose last axis varies fastest (C order).
Dims rowMajorStrides(const Dims &shape);
/// The strides of a dense array whose first axis varies fastest.
Dims columnMajorStrides(const Dims &shape);

/// An array on some device. Strides count elements, and may be zero or
/// negative. Empty `strides` mean row-major. A view of const data is read-only.
///
/// The constructors wrap the application's own memory without copying it;
/// Buffer::view gives views of dspk's.
class View {
public:
  /// An empty F32 vector on the CPU.
  View();

  /// `data` is the address of element [0, ..., 0] on `device`.
  View(void *data, ElementType type, const Dims &shape,
       const Dims &strides = {}, Device device = Device::cpu());
  View(const void *data, ElementType type, const Dims &shape,
       const Dims &strides = {}, Device device = Device::cpu());

  template <Element T>
  View(T *data, const Dims &shape, const Dims &strides = {},
       Device device = Device::cpu())
      : View(data, elementTypeOf<T>(), shape, strides, device) {}

  /// A vector over a contiguous host container, such as std::vector or
  /// std::span. Follow it with reshape() for a shape that is checked.
  template <typename Container>
  static View of(Container &&elements) {
    return View(std::data(elements),
                {static_cast<int64_t>(std::size(elements))});
  }

  Device device() const { return location; }
  ElementType type() const { return elementType; }
  size_t rank() const { return lengths.size(); }
  const Dims &shape() const { return lengths; }
  const Dims &strides() const { return steps; }
  int64_t elementCount() const;
  bool empty() const { return elementCount() == 0; }
  bool isReadOnly() const { return constant; }
  /// Whether it is dense and row-major.
  bool isContiguous() const;

  /// Element [0, ..., 0], in the device's address space.
  void *address() const { return origin; }

  /// The same, checked: the view must be on the CPU and hold T, and T must be
  /// const if the view is read-only.
  template <Element T>
  T *data() const {
    checkHostAccess(elementTypeOf<T>(), !std::is_const_v<T>);
    return static_cast<T *>(origin);
  }

  /// Elements begin, begin + step, ... before `end` along `axis`.
  View slice(size_t axis, int64_t begin, int64_t end, int64_t step = 1) const;
  /// Drops `axis`, keeping its element `index`.
  View select(size_t axis, int64_t index) const;
  /// Inserts an axis along which the array repeats `length` times.
  View insertAxis(size_t axis, int64_t length = 1) const;
  View reverse(size_t axis) const;
  /// Swaps two axes.
  View transpose(size_t first = 0, size_t second = 1) const;
  /// Requires a contiguous view and as many elements.
  View reshape(const Dims &shape) const;
  View readOnly() const;

private:
  friend detail::Internals;
  void checkHostAccess(ElementType type, bool write) const;

  void *origin = nullptr;
  Dims lengths;
  Dims steps;
  Device location;
  /// The Buffer's memory, if any, and which of its lives this view saw.
  detail::Block *block = nullptr;
  uint32_t generation = 0;
  ElementType elementType = ElementType::F32;
  bool constant = false;
};

} // namespace dspk

#endif // DSPK_VIEW_H
