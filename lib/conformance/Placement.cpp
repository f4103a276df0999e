#include "lib/conformance/Placement.h"

#include <fmt/core.h>

namespace dspk::conformance {

std::vector<Placement> allPlacements() {
  using enum Spacing;
  std::vector<Placement> placements;
  for (Spacing spacing : {Dense, Aligned, Odd, Reversed, Scattered})
    for (bool channelMajor : {false, true})
      placements.push_back({spacing, channelMajor});
  return placements;
}

std::string toString(Placement placement) {
  constexpr const char *kNames[] = {"dense", "aligned", "odd", "reversed",
                                    "scattered"};
  return fmt::format("{} {}-major", kNames[static_cast<int>(placement.spacing)],
                     placement.channelMajor ? "channel" : "time");
}

verify::PlacedArray place(Stream stream, const Tensor &like,
                          std::optional<size_t> timeAxis, Placement placement) {
  verify::Placement order{placement.spacing};
  if (placement.channelMajor && timeAxis)
    order.fastestAxes.push_back(static_cast<int64_t>(*timeAxis));
  verify::PlacedArray array(std::move(stream), like.type,
                            verify::layOut(like.shape, order),
                            verify::poisonFor(like.type));
  array.reset();
  return array;
}

void store(const Tensor &tensor, verify::PlacedArray &array) {
  verify::Image image = array.blank();
  store(tensor, image.array());
  array.write(image);
}

std::optional<std::string> checkAndReset(verify::PlacedArray &array,
                                         const Expected &expected) {
  verify::Image image = array.read();
  array.reset();
  if (std::optional<int64_t> offset = image.findStrayWrite())
    return fmt::format(" has a write beside it, at offset {} with strides {}",
                       *offset, toString(array.view().strides()));
  return findMismatch(image.array(), expected);
}

} // namespace dspk::conformance
