// Where the contacts of an electrode array are, and how they are wired.

#ifndef DSPK_PROBE_H
#define DSPK_PROBE_H

#include <cstdint>
#include <filesystem>
#include <vector>

namespace dspk::io {

/// In micrometres.
struct Position {
  double x = 0;
  double y = 0;
};

struct Contact {
  /// The recording's column, from 0.
  int64_t channel = 0;
  Position position;
  /// From 0.
  int64_t shank = 0;
};

struct Probe {
  /// The connected contacts, in the file's order.
  std::vector<Contact> contacts;
  /// False if the file gives no wiring, so that contact i was taken as
  /// channel i.
  bool wired = true;
};

/// Reads probeinterface's or Kilosort's .json, a MATLAB channel map (.mat), or
/// a .prb file, which is parsed and never executed.
Probe readProbe(const std::filesystem::path &path);

} // namespace dspk::io

#endif // DSPK_PROBE_H
