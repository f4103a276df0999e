#include "dspk/Verify.h"

#include "runtime/device/Geometry.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Internals.h"

namespace dspk::verify {

void fill(Stream &stream, const Buffer &buffer, Poison poison) {
  if (buffer.bytes() != 0)
    detail::stateOf(stream).submit(
        driver::Fill{detail::addressOf(buffer.view(ElementType::U8, {})),
                     static_cast<uint8_t>(poison), buffer.bytes()});
}

Image::Image(ElementType type, const Layout &layout, Poison poison)
    : type(type), layout(layout), filler(poison),
      bytes(layout.length * sizeOf(type), static_cast<std::byte>(poison)) {}

View Image::array() {
  return {bytes.data() + layout.origin * sizeOf(type), type, layout.shape,
          layout.strides};
}

View Image::array() const {
  return const_cast<Image *>(this)->array().readOnly();
}

std::optional<int64_t> Image::findStrayWrite() const {
  // Once the elements are poisoned, any other byte is a stray write.
  Image rest = *this;
  forEachNumber(rest.array(), [&](auto &number, size_t) {
    std::memset(&number, static_cast<int>(filler), sizeof(number));
  });
  const std::vector<std::byte> &left = rest.bytes;
  auto isStray = [&](std::byte byte) { return !isPoison(byte, filler); };
  // memcmp is many times as fast as the search.
  if (left.empty() ||
      (!isStray(left.front()) &&
       std::memcmp(left.data(), left.data() + 1, left.size() - 1) == 0))
    return std::nullopt;
  int64_t place =
      (std::ranges::find_if(left, isStray) - left.begin()) / sizeOf(type);
  return place - layout.origin;
}

PlacedArray::PlacedArray(Stream stream, ElementType type, const Layout &layout,
                         Poison poison)
    : stream(stream), layout(layout), poison(poison),
      buffer(stream, layout.length * sizeOf(type)),
      array(buffer.view(type, layout.shape, layout.strides, layout.origin)) {}

View PlacedArray::memory() const {
  return buffer.view(array.type(), {layout.length});
}

void PlacedArray::reset() { fill(stream, buffer, poison); }

Image PlacedArray::blank() const { return {array.type(), layout, poison}; }

void PlacedArray::write(const Image &image) {
  int64_t length = image.layout.length;
  stream.copy(View(image.bytes.data(), image.type, {length}), memory());
}

Image PlacedArray::read(Image spare) {
  spare.type = array.type();
  spare.layout = layout;
  spare.filler = poison;
  spare.bytes.resize(buffer.bytes());
  stream.copy(memory(), View(spare.bytes.data(), spare.type, {layout.length}));
  stream.synchronize();
  return spare;
}

} // namespace dspk::verify
