// The ways that an array can lie in memory, with poison all around it.

#ifndef DSPK_LIB_CONFORMANCE_PLACEMENT_H
#define DSPK_LIB_CONFORMANCE_PLACEMENT_H

#include "dspk/Stream.h"
#include "lib/conformance/Tensor.h"

namespace dspk::conformance {

enum class Spacing {
  Dense,
  /// Every row starts on an aligned address, after a gap.
  Aligned,
  /// An odd offset, and odd strides between rows.
  Odd,
  /// Rows in reverse order; a vector runs backwards.
  Reversed,
  /// Every stride is negative, and none is -1.
  Scattered,
};

struct Placement {
  Spacing spacing = Spacing::Dense;
  bool channelMajor = false;
};

/// Each spacing in both orders.
std::vector<Placement> allPlacements();
std::string toString(Placement placement);

/// An array on a device. The gaps between its elements and a band on each side
/// hold poison: NaN for floats, so that a stray read spoils the result.
class GuardedArray {
public:
  /// The elements start as poison too. `like` gives the type and shape.
  GuardedArray(Stream stream, const Tensor &like,
               std::optional<size_t> timeAxis, Placement placement);

  const View &view() const { return onDevice; }

  void fill(const Tensor &tensor);

  /// Describes a wrong or unwritten element, or a write beside the array. Then
  /// poisons it all again.
  std::optional<std::string> checkAndReset(const Expected &expected);

private:
  std::span<unsigned char> hostBytes() const;
  void copy(const Buffer &from, const Buffer &to);

  Stream stream;
  unsigned char poison;
  Buffer hostMemory, deviceMemory;
  View onHost, onDevice;
};

} // namespace dspk::conformance

#endif // DSPK_LIB_CONFORMANCE_PLACEMENT_H
