// dspk sort

#ifndef DSPK_TOOLS_DSPK_SORT_H
#define DSPK_TOOLS_DSPK_SORT_H

#include "dspk/Spikes.h"
#include "tools/dspk/Recordings.h"

namespace dspk::cli {

struct SortOptions {
  InputOptions input;
  std::string folder;
  spikes::Parameters parameters;
  std::string device = "auto";
  bool quiet = false;
};
void sortRecording(const SortOptions &options);

} // namespace dspk::cli

#endif // DSPK_TOOLS_DSPK_SORT_H
