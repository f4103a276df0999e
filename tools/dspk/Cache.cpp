// dspk cache

#include "tools/dspk/Commands.h"

#include "dspk/TuningCache.h"

#include <fmt/core.h>

namespace dspk::cli {

void listCache() {
  std::vector<TuningRecord> records = listTuningCache();
  const TuningRecord *previous = nullptr;
  for (const TuningRecord &record : records) {
    bool newDevice = !previous || previous->device != record.device;
    if (newDevice)
      fmt::print("{}\n", record.device);
    if (newDevice || previous->problem != record.problem)
      fmt::print("  {}\n", record.problem);
    if (record.outcome == Outcome::Timed)
      fmt::print("    {:9.4f} ms  {}\n", record.seconds * 1e3,
                 record.candidate);
    else
      fmt::print("    {:>12}  {}: {}\n", toString(record.outcome),
                 record.candidate, record.note);
    previous = &record;
  }
  fmt::print("{} records in '{}'\n", records.size(), cacheDirectory().string());
}

void clearCache() { fmt::print("removed {} records\n", clearTuningCache()); }

void exportCache(const std::string &file) {
  fmt::print("exported {} records\n", exportTuningCache(file));
}

void importCache(const std::string &file) {
  fmt::print("imported {} records\n", importTuningCache(file));
}

} // namespace dspk::cli
