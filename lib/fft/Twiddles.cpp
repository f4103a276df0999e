#include "lib/fft/Twiddles.h"

#include "lib/support/Transfers.h"
#include "runtime/support/Process.h"

#include <cmath>
#include <list>
#include <numbers>

namespace dspk::fft::detail {
namespace {

struct Entry {
  Device device;
  ElementType real;
  int64_t length;
  Twiddles tables;
};

/// exp(-2 pi i r c / (rows columns)) at [r, c], in two planes.
Array uploadRoots(Stream &stream, ElementType real, int64_t rows,
                  int64_t columns) {
  int64_t count = rows * columns;
  double step = -2 * std::numbers::pi / static_cast<double>(count);
  std::vector<double> planes(2 * count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t steps = (i / columns) * (i % columns);
    planes[i] = std::cos(step * static_cast<double>(steps));
    planes[count + i] = std::sin(step * static_cast<double>(steps));
  }
  return dspk::detail::uploadReals(stream, planes, real, {2, rows, columns});
}

Twiddles upload(Device device, ElementType real, int64_t length) {
  // The first and last factor, as the kernels' fast cases have them.
  int64_t radix = length < 1024 ? 8 : 16;
  // The caller's stream may be recording, or have much work ahead.
  Stream stream(device);
  Twiddles tables = {uploadRoots(stream, real, radix, length / radix),
                     uploadRoots(stream, real, length / radix / radix, radix)};
  stream.synchronize();
  return tables;
}

} // namespace

bool fitsScratch(const Kernel &kernel, Device device, ElementType real,
                 int64_t length) {
  std::string layout = "n" + std::to_string(length);
  return std::ranges::any_of(kernel.variants(), [&](const VariantInfo &each) {
    return each.layout == layout && each.instance == toString(real) &&
           device.supports(each.target);
  });
}

const Twiddles &twiddlesFor(Device device, ElementType real, int64_t length) {
  // Never destroyed, since at exit the drivers may be gone already.
  static constinit std::list<Entry> *entries = nullptr;
  {
    auto lock = dspk::detail::lockTables();
    if (!entries)
      entries = new std::list<Entry>;
    for (const Entry &entry : *entries)
      if (entry.device == device && entry.real == real &&
          entry.length == length)
        return entry.tables;
  }
  // Threads that race here each add an entry, which does no harm.
  Twiddles tables = upload(device, real, length);
  auto lock = dspk::detail::lockTables();
  entries->push_back({device, real, length, std::move(tables)});
  return entries->back().tables;
}

} // namespace dspk::fft::detail
