// What a sorting leaves on disk: a folder for Phy, and a report.
//
//   PhyFolder folder("sorted", recording);
//   folder.write(stream, sort(stream, recording,
//                             {.checkpoints = folder.checkpoints()}));

#ifndef DSPK_SPIKE_OUTPUT_H
#define DSPK_SPIKE_OUTPUT_H

#include "dspk/Spikes.h"

namespace dspk::spikes {

/// A page of HTML that needs no other file: drift, the spikes' positions, each
/// unit's template and correlogram, and the time by stage.
[[nodiscard]] std::string htmlReport(Stream &stream, const Sorting &sorting);

/// A folder that Phy and SpikeInterface read. Make it before sorting, so that a
/// folder that will not do is refused before the work.
class PhyFolder {
public:
  /// Creates the folder if need be, and locks it. Throws if it cannot be
  /// written, if another sort holds it, or if a result would replace one of
  /// the recording's files.
  PhyFolder(const std::filesystem::path &path, const io::Reader &recording,
            io::WarningHandler warn = {});
  ~PhyFolder();

  /// For SortOptions. It is hidden in the folder, and lasts until write().
  std::filesystem::path checkpoints() const;

  /// Writes Phy's files and report.html, which take the place of earlier
  /// results only when all are complete. Earlier results that were curated, or
  /// that another program wrote, move to a subfolder, with a warning.
  void write(Stream &stream, const Sorting &sorting,
             const Progress &progress = {});

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace dspk::spikes

#endif // DSPK_SPIKE_OUTPUT_H
