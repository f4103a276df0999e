// What a RecordedWork stands for.

#ifndef DSPK_RUNTIME_DEVICE_RECORDED_WORK_H
#define DSPK_RUNTIME_DEVICE_RECORDED_WORK_H

#include "runtime/device/DeviceState.h"

#include <deque>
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
  /// Null if there are no commands.
  std::unique_ptr<driver::Graph> graph;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_DEVICE_RECORDED_WORK_H
