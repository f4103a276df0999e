// The schedules that dspk-tune found best. docs/schedules.md gives the format.

#ifndef DSPK_CODEGEN_TUNINGTABLE_H
#define DSPK_CODEGEN_TUNINGTABLE_H

#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

struct TunedSchedule {
  std::string target, kernel, types, layout;
  Schedule schedule;
};

/// Appends the entries of the table at `path`.
llvm::Error readTuningTable(llvm::StringRef path,
                            std::vector<TunedSchedule> &entries);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_TUNINGTABLE_H
