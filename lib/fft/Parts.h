// Overlap-save of real signals with the filter in parts, so that short blocks
// serve a long filter. overlap_save.mlir describes it.

#ifndef DSPK_LIB_FFT_PARTS_H
#define DSPK_LIB_FFT_PARTS_H

#include "dspk/Kernel.h"
#include "lib/fft/Rows.h"

namespace dspk::fft::detail {

/// How a filter is cut into parts that lie one hop apart.
struct Blocks {
  Blocks(int64_t length, int64_t taps)
      : length(length), hop(std::max(length - taps + 1, length / 2)),
        parts(std::max<int64_t>(ceilDiv(taps - 1, hop), 1)) {}

  /// The complex blocks that give so many outputs.
  int64_t countFor(int64_t outputs) const { return ceilDiv(outputs, 2 * hop); }

  int64_t length;
  int64_t hop;
  int64_t parts;
};

class PartedFilter {
public:
  static std::vector<Kernel> kernels();
  /// Whether the kernels have blocks of this length for `device`. Not all fit
  /// every device's fast memory.
  static bool fits(Device device, ElementType real, int64_t length);

  PartedFilter(Stream &stream, const View &taps, int64_t length);

  /// On matrices with dense rows. Output t is that of the full convolution at t
  /// + `skipped`.
  void run(const View &x, const View &y, int64_t skipped) const;

private:
  Stream &stream;
  Blocks blocks;
  /// As three_passes.mlir describes them.
  std::shared_ptr<const Tables> twiddles;
  Array parts;
};

} // namespace dspk::fft::detail

#endif // DSPK_LIB_FFT_PARTS_H
