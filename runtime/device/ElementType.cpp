#include "dspk/ElementType.h"

#include <array>

namespace dspk {

static constexpr std::array<std::string_view, 12> kNames = {
    "i8",  "u8",  "i16", "u16", "i32", "u32",
    "i64", "u64", "f32", "f64", "c64", "c128"};

std::string_view toString(ElementType type) {
  return kNames.at(static_cast<size_t>(type));
}

std::optional<ElementType> parseElementType(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i)
    if (kNames[i] == name)
      return static_cast<ElementType>(i);
  return std::nullopt;
}

} // namespace dspk
