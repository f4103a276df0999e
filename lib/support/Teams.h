// How finely a device's units want their work cut.

#ifndef DSPK_LIB_SUPPORT_TEAMS_H
#define DSPK_LIB_SUPPORT_TEAMS_H

#include "lib/support/Arrays.h"

namespace dspk::detail {

/// The threads of a team, in a usual schedule for a device that has so many.
inline constexpr int64_t kUsualTeam = 128;

/// The teams that must share a unit to keep it busy: 1 for a core.
inline int64_t teamsPerUnit(Device device) {
  return ceilDiv(device.info().residentThreads, kUsualTeam);
}

/// The teams that keep a device busy.
inline int64_t countTeams(Device device) {
  return countWorkers(device) * teamsPerUnit(device);
}

} // namespace dspk::detail

#endif // DSPK_LIB_SUPPORT_TEAMS_H
