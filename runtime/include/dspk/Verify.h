// Placing arrays among poison, and comparing what a kernel left in them. The
// tuner, `dspk selftest` and `dspk-compile --check` all do so through this.

#ifndef DSPK_VERIFY_H
#define DSPK_VERIFY_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <cmath>
#include <cstring>
#include <random>

namespace dspk::verify {

// Poison

/// The byte that fills memory which nothing has written.
enum class Poison : uint8_t {
  /// As a float it spoils every result that reads it. As an integer it is -1.
  Nan = 0xFF,
  /// A less likely integer than -1.
  Integer = 0xA5,
  /// A finite float, so it differs from any honest result, even from NaN.
  Huge = 0xFB,
};

/// The poison that best shows a stray read or write of this type.
constexpr Poison poisonFor(ElementType type) {
  return isInteger(type) ? Poison::Integer : Poison::Nan;
}

template <typename Number>
bool isPoison(Number number, Poison poison) {
  std::array<uint8_t, sizeof(Number)> bytes;
  bytes.fill(static_cast<uint8_t>(poison));
  return std::memcmp(&number, bytes.data(), bytes.size()) == 0;
}

/// Queues the filling of a buffer on the stream's device.
void fill(Stream &stream, const Buffer &buffer, Poison poison);

// Placing

enum class Spacing {
  Dense,
  /// Every row starts on an aligned address, after a gap.
  Aligned,
  /// An odd offset, and odd strides between rows.
  Odd,
  /// Rows in reverse order; a vector runs backwards.
  Reversed,
  /// An odd offset. Every stride is negative, and none is -1.
  Scattered,
};

/// A way for an array to lie in memory.
struct Placement {
  Spacing spacing = Spacing::Dense;
  /// The axes that vary fastest, in order. The rest are row-major.
  Dims fastestAxes;

  // What a variant may assume. These two override the rest.

  /// An axis of stride 1.
  std::optional<size_t> unitAxis;
  /// In elements. It divides the offset, and each stride but the smallest.
  int64_t alignment = 1;
};

/// Where an array lies in a buffer, in elements.
struct Layout {
  Dims shape;
  Dims strides;
  /// The place of element [0, ..., 0].
  int64_t origin = 0;
  /// That of the whole buffer.
  int64_t length = 0;
};

/// Leaves a band of more than a row on each side of the array.
Layout layOut(const Dims &shape, const Placement &placement);
/// A layout without bands or wide gaps, which suits the same variants as
/// `model` does.
Layout layOutLike(const View &model, const Dims &shape);

/// An array on the host, with the memory around it.
class Image {
public:
  Image() = default;
  /// All poison.
  Image(ElementType type, const Layout &layout, Poison poison);

  View array();
  View array() const;
  std::span<const std::byte> memory() const { return bytes; }
  Poison poison() const { return filler; }

  /// A place beside the array that holds no poison, in elements from element
  /// [0, ..., 0].
  std::optional<int64_t> findStrayWrite() const;

private:
  friend class PlacedArray;

  ElementType type = ElementType::F32;
  Layout layout{{0}, {1}};
  Poison filler = Poison::Nan;
  std::vector<std::byte> bytes;
};

/// An array in a buffer of its own, on the stream's device.
class PlacedArray {
public:
  /// Uninitialised, until it is reset or written.
  PlacedArray(Stream stream, ElementType type, const Layout &layout,
              Poison poison);

  const View &view() const { return array; }
  /// The whole buffer, as a vector of the array's type.
  View memory() const;

  /// Poisons the array, and the memory around it.
  void reset();
  /// What it holds after a reset.
  Image blank() const;

  /// `image` is one of this array.
  void write(const Image &image);
  /// Waits for the stream. The result takes over the memory of `spare`.
  Image read(Image spare = {});

private:
  Stream stream;
  Layout layout;
  Poison poison;
  Buffer buffer;
  View array;
};

// Numbers, of which a complex element has two. Arrays here are on the host.

/// Calls `visit` with a zero of the type's numbers.
template <typename Visit>
auto withNumberType(ElementType type, Visit visit) {
  using enum ElementType;
  switch (type) {
  case I8:
    return visit(int8_t());
  case U8:
    return visit(uint8_t());
  case I16:
    return visit(int16_t());
  case U16:
    return visit(uint16_t());
  case I32:
    return visit(int32_t());
  case U32:
    return visit(uint32_t());
  case I64:
    return visit(int64_t());
  case U64:
    return visit(uint64_t());
  case F32:
  case C64:
    return visit(float());
  case F64:
  case C128:
    break;
  }
  return visit(double());
}

constexpr int numbersPerElement(ElementType type) {
  return isComplex(type) ? 2 : 1;
}

/// Calls `visit` with a reference to each number and with its index, in
/// row-major order.
template <typename Visit>
void forEachNumber(const View &array, Visit visit) {
  int parts = numbersPerElement(array.type());
  size_t index = 0;
  auto walk = [&](auto &self, auto *numbers, size_t axis) -> void {
    bool isScalar = array.rank() == 0;
    int64_t length = isScalar ? 1 : array.shape()[axis];
    int64_t stride = isScalar ? 0 : array.strides()[axis] * parts;
    for (int64_t i = 0; i < length; ++i)
      if (axis + 1 < array.rank())
        self(self, numbers + i * stride, axis + 1);
      else
        for (int part = 0; part < parts; ++part)
          visit(numbers[i * stride + part], index++);
  };
  if (!array.empty())
    withNumberType(array.type(), [&]<typename Number>(Number) {
      walk(walk, static_cast<Number *>(array.address()), 0);
    });
}

/// Draws floats from -1 to 1 that use all of their type's precision, and
/// integers below `bound`, or else over their type's whole range.
void randomize(const View &array, std::mt19937_64 &bits,
               std::optional<uint64_t> bound = {});

// Comparing

/// Zero if both are NaN, and infinite if one is.
template <std::floating_point Real>
double distance(Real a, Real b) {
  if (a == b || (std::isnan(a) && std::isnan(b)))
    return 0;
  return std::isnan(a - b) ? INFINITY : static_cast<double>(std::abs(a - b));
}

/// The first wrong number of an array.
struct Mismatch {
  size_t index = 0;
  long double found = 0;
  bool isPoison = false;
  /// How many are wrong in all.
  size_t count = 0;
};

/// Compares each number with `wanted(index)`, an optional float that is empty
/// where the array must still hold its type's poison. One that differs is wrong
/// unless `allows(index, distance)`.
template <typename Wanted, typename Allows>
std::optional<Mismatch> findMismatch(const View &array, Wanted wanted,
                                     Allows allows) {
  using Real = typename std::invoke_result_t<Wanted, size_t>::value_type;
  Poison poison = poisonFor(array.type());
  Mismatch first;
  forEachNumber(array, [&](auto found, size_t index) {
    std::optional<Real> want = wanted(index);
    double error = want ? distance(static_cast<Real>(found), *want)
                   : isPoison(found, poison) ? 0
                                             : INFINITY;
    if (error != 0 && !allows(index, error) && first.count++ == 0)
      first = {index, static_cast<long double>(found), isPoison(found, poison),
               1};
  });
  return first.count == 0 ? std::nullopt : std::optional(first);
}

/// The largest difference over the largest finite magnitude in `wanted`. It is
/// infinite unless the two have one length, and are finite in the same places.
double errorRelativeToPeak(std::span<const double> found,
                           std::span<const double> wanted);

} // namespace dspk::verify

#endif // DSPK_VERIFY_H
