// dspk cache

#include "lib/commands/Commands.h"

#include "dspk/TuningCache.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace dspk::cli {

static void printRecord(const TuningRecord &record) {
  if (record.outcome == Outcome::Timed)
    fmt::print("    {:9.4f} ms  {}\n", record.seconds * 1e3, record.candidate);
  else
    fmt::print("    {:>12}  {}: {}\n", toString(record.outcome),
               record.candidate, record.note);
}

void listCache() {
  struct Known {
    std::optional<Usage> usage;
    std::vector<TuningRecord> records;
  };
  std::map<std::string, std::map<std::string, Known>> devices;
  std::vector<TuningRecord> records = listTuningCache();
  for (const TuningRecord &record : records)
    devices[record.device][record.problem].records.push_back(record);
  for (const TuningAccount &account : listTuningAccounts())
    devices[account.device][account.problem].usage = account.usage;

  for (const auto &[device, problems] : devices) {
    fmt::print("{}\n", device);
    for (const auto &[problem, known] : problems) {
      fmt::print("  {}\n", problem);
      if (const std::optional<Usage> &usage = known.usage)
        fmt::print("    {} calls took {:.3f} s, and tuning {:.3f} s\n",
                   usage->calls, usage->usedSeconds, usage->tuningSeconds);
      std::ranges::for_each(known.records, printRecord);
    }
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
