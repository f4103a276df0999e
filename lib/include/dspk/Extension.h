// How a signal goes on beyond its ends.

#ifndef DSPK_EXTENSION_H
#define DSPK_EXTENSION_H

namespace dspk::signal {

/// The examples continue 1 2 4 past its end.
enum class Extension {
  /// 0 0 0
  Zero,
  /// 4 4 4
  Edge,
  /// 2 1 2
  Even,
  /// 6 7 8
  Odd,
  /// 4 2 1
  Symmetric,
  /// 1 2 4
  Wrap,
  /// 5.5 7 8.5: along the line through the first and last samples.
  Line,
  /// 6 8 10: along the line through the nearest two.
  Smooth,
  /// -4 -2 -1
  Antisymmetric,
};

} // namespace dspk::signal

#endif // DSPK_EXTENSION_H
