// What a RecordedWork stands for.

#ifndef DSPK_RUNTIME_DEVICE_RECORDED_WORK_H
#define DSPK_RUNTIME_DEVICE_RECORDED_WORK_H

#include "dspk/Buffer.h"
#include "runtime/device/DeviceState.h"

#include <deque>
#include <map>
#include <set>

namespace dspk::detail {

struct RecordedWorkState {
  explicit RecordedWorkState(DeviceState &device) : device(device) {}
  RecordedWorkState(const RecordedWorkState &) = delete;
  ~RecordedWorkState();

  void append(driver::Command command);
  void retain(Block *block);

  DeviceState &device;
  std::vector<driver::Command> commands;
  /// What the launches among `commands` point to.
  std::deque<std::vector<std::max_align_t>> parameters;
  /// The owners of their code.
  std::set<std::shared_ptr<const void>> dependencies;
  std::set<Block *> blocks;
  /// The largest that a launch has needed so far.
  Buffer workspace;
  /// Null if there are no commands.
  std::unique_ptr<driver::Graph> graph;

  // What follows lets TuningMode::Auto tune a recording that is replayed.

  /// A launch whose class is not yet tuned.
  struct Untuned {
    std::shared_ptr<Account> account;
    /// Makes the launch again, choosing its variant afresh.
    std::function<void(Stream &)> relaunch;
    size_t commandCount = 1;
  };
  /// By the place of its first command.
  std::map<size_t, Untuned> untuned;
  /// One for each plan that was chosen untuned. It stays chosen.
  std::vector<std::shared_ptr<Account>> planAccounts;
  /// The tuningGeneration() in which its variants were chosen.
  uint64_t generation = 0;
  /// The same work with variants that were chosen later, or null. Guarded by
  /// lockTables().
  std::shared_ptr<RecordedWorkState> renewal;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_DEVICE_RECORDED_WORK_H
