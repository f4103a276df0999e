// The ways that a case's arrays lie in memory, with poison all around them.

#ifndef DSPK_LIB_CONFORMANCE_PLACEMENT_H
#define DSPK_LIB_CONFORMANCE_PLACEMENT_H

#include "dspk/Verify.h"
#include "lib/conformance/Tensor.h"

namespace dspk::conformance {

using verify::Spacing;

struct Placement {
  Spacing spacing = Spacing::Dense;
  bool channelMajor = false;
};

/// Each spacing in both orders.
std::vector<Placement> allPlacements();
std::string toString(Placement placement);

/// An array with the type and shape of `like`, all poison.
verify::PlacedArray place(Stream stream, const Tensor &like,
                          std::optional<size_t> timeAxis, Placement placement);

void store(const Tensor &tensor, verify::PlacedArray &array);

/// Describes a wrong or unwritten element, or a write beside the array. Then
/// poisons it all again.
std::optional<std::string> checkAndReset(verify::PlacedArray &array,
                                         const Expected &expected);

} // namespace dspk::conformance

#endif // DSPK_LIB_CONFORMANCE_PLACEMENT_H
