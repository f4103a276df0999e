#include "lib/support/TableCache.h"

#include "lib/support/Arrays.h"
#include "runtime/support/Process.h"
#include "runtime/tuner/Audit.h"

#include <list>

namespace dspk::detail {
namespace {

/// More entries serve a script that goes through more lengths, and make a miss
/// slower.
constexpr size_t kMostEntries = 256;
/// A device's tables take at most this share of its memory, and this many
/// bytes. More spare longer transforms their tables, at the caller's expense.
constexpr uint64_t kMemoryShare = 64, kMostBytes = uint64_t{1} << 30;

struct Entry {
  Device device;
  TableKey key;
  std::vector<double> values;
  uint64_t bytes = 0;
  std::shared_ptr<const Tables> tables;

  bool holds(Device on, const TableKey &wanted) const {
    return key.sizes == wanted.sizes && key.type == wanted.type &&
           device == on && key.kind == wanted.kind &&
           std::ranges::equal(values, wanted.values);
  }
};

/// The latest used first. Never destroyed, since at exit the drivers may be
/// gone.
std::list<Entry> &entries() {
  static constinit std::list<Entry> *list = nullptr;
  if (!list)
    list = new std::list<Entry>;
  return *list;
}

void keep(Entry entry) {
  Device device = entry.device;
  uint64_t room =
      std::min(device.info().memoryBytes / kMemoryShare, kMostBytes);
  // Freeing takes other locks, so it waits for this one to be given up.
  std::list<Entry> dropped;
  auto lock = lockTables();
  std::list<Entry> &all = entries();
  all.push_front(std::move(entry));
  size_t count = 0;
  for (auto next = all.begin(); next != all.end();) {
    auto each = next++;
    if (each->device != device)
      continue;
    if (each->bytes > room || ++count > kMostEntries)
      dropped.splice(dropped.end(), all, each);
    else
      room -= each->bytes;
  }
}

} // namespace

std::shared_ptr<const Tables>
findTables(Device device, const TableKey &key,
           const std::function<Tables(Stream &)> &make) {
  // An audit must see the kernels that make them.
  if (!Audit::current()) {
    auto lock = lockTables();
    std::list<Entry> &all = entries();
    for (auto entry = all.begin(); entry != all.end(); ++entry)
      if (entry->holds(device, key)) {
        all.splice(all.begin(), all, entry);
        return entry->tables;
      }
  }
  // Threads that race here each add an entry, which does no harm.
  Stream stream(device);
  auto tables = std::make_shared<const Tables>(make(stream));
  stream.synchronize();
  if (Audit::current())
    return tables;
  Entry entry{device,
              {key.kind, key.type, key.sizes},
              {key.values.begin(), key.values.end()},
              0,
              tables};
  for (const View &array : tables->arrays)
    entry.bytes += bytesOf(array.type(), array.elementCount());
  keep(std::move(entry));
  return tables;
}

} // namespace dspk::detail
