// Tables that cost more to make than a call that uses them, kept on their
// device.

#ifndef DSPK_LIB_SUPPORT_TABLE_CACHE_H
#define DSPK_LIB_SUPPORT_TABLE_CACHE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <functional>
#include <memory>

namespace dspk::detail {

/// All that some tables depend on, beside their device.
struct TableKey {
  /// Text that lasts for ever.
  std::string_view kind;
  ElementType type;
  std::array<int64_t, 3> sizes{};
  /// Coefficients, such as a window's.
  std::span<const double> values;
};

struct Tables {
  std::vector<Array> arrays;
  std::vector<int64_t> numbers;
  std::vector<double> sums;
};

/// The tables for `key`, which any stream of `device` may use. Unless they were
/// used lately, `make` queues them on a stream of its own, since the caller's
/// may be recording or have much work ahead.
std::shared_ptr<const Tables>
findTables(Device device, const TableKey &key,
           const std::function<Tables(Stream &)> &make);

} // namespace dspk::detail

#endif // DSPK_LIB_SUPPORT_TABLE_CACHE_H
