#include "lib/fft/ThreePasses.h"

#include "fft.dspk.h"
#include "lib/fft/Transform.h"
#include "lib/support/Transfers.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace dspk::fft::detail {

static constexpr int64_t kShortest = 256, kLongest = 4096;

/// exp(-2 pi i r c / (rows columns)) at [r, c], in two planes.
static Array uploadRoots(Stream &stream, ElementType real, int64_t rows,
                         int64_t columns) {
  int64_t count = rows * columns;
  double step = -2 * std::numbers::pi / static_cast<double>(count);
  std::vector<double> planes(2 * count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t steps = (i / columns) * (i % columns);
    planes[i] = std::cos(step * static_cast<double>(steps));
    planes[count + i] = std::sin(step * static_cast<double>(steps));
  }
  return uploadReals(stream, planes, real, {2, rows, columns});
}

std::shared_ptr<const Tables> findThreePasses(const Kernel &kernel,
                                              Device device, ElementType real,
                                              int64_t length) {
  if (length < kShortest || length > kLongest ||
      !std::has_single_bit(static_cast<uint64_t>(length)))
    return nullptr;
  std::shared_ptr found =
      findTables(device, {kernel.name(), real, {length}}, [&](Stream &stream) {
        Tables tables;
        if (std::ranges::none_of(
                kernel.variants(), [&](const VariantInfo &each) {
                  return each.layout == "n" + std::to_string(length) &&
                         each.instance == toString(real) &&
                         device.supports(each.target);
                }))
          return tables;
        // The first and last radix, as the kernels' fast cases have them.
        int64_t radix = length < 1024 ? 8 : 16;
        tables.arrays.push_back(
            uploadRoots(stream, real, radix, length / radix));
        tables.arrays.push_back(
            uploadRoots(stream, real, length / radix / radix, radix));
        return tables;
      });
  return found->arrays.empty() ? nullptr : found;
}

bool tryThreePasses(Stream &stream, const View &x, const View &y,
                    int64_t length, Direction direction, double scale) {
  bool isReal = !isComplex(x.type());
  int64_t points = isReal ? length / 2 : length;
  if (x.shape()[0] != 1 || x.shape()[2] != length ||
      y.shape()[2] != points + isReal ||
      (isReal && (length % 2 != 0 || !isPairable(x))))
    return false;
  std::shared_ptr twiddles =
      findThreePasses(isReal ? kernels::realFftKernel() : kernels::fftKernel(),
                      stream.device(), realType(x.type()), points);
  if (!twiddles)
    return false;
  const View &outer = twiddles->arrays[0], &inner = twiddles->arrays[1];
  if (isReal)
    kernels::realFft(
        stream, asPairs(x.select(0, 0)), outer, inner,
        findUntanglingRoots(stream.device(), y.type(), length, points)
            ->arrays[0],
        y.select(0, 0), signOf(direction), scale / 2);
  else
    kernels::fft(stream, x.select(0, 0), outer, inner, y.select(0, 0),
                 signOf(direction), scale);
  return true;
}

} // namespace dspk::fft::detail
