// Estimates for the plans of filters. Their unit is the time that the direct
// kernel takes for one product at its best. They only guide the untuned choice.

#ifndef DSPK_LIB_SIGNAL_COSTS_H
#define DSPK_LIB_SIGNAL_COSTS_H

#include "dspk/Plan.h"
#include "lib/support/Arrays.h"

namespace dspk::signal::detail {

/// About what a core or a multiprocessor does in a second.
inline constexpr double kProductsPerSecond = 1e11;

/// A product whose sample is loaded for it alone.
inline constexpr double kUnsharedProduct = 2;

/// A kernel with its vectors across the channels is slow in the last of them,
/// which cost about as much as so many more vectors.
inline constexpr double kLastChannels = 4;

/// The outputs among which a thread of a direct kernel shares its loads.
inline constexpr double kOutputsPerThread = 8;

/// Reading a real number and writing it: in order, or among others that lie
/// between.
inline constexpr double kCopyCost = 25, kShuffleCost = 60;

/// What the library does for a launch, beside the device's own time.
inline constexpr double kHostSeconds = 2e-6;

/// A plan is not tried if it is expected to be this much slower than another. A
/// lower ratio tunes sooner, and trusts the estimates more.
inline constexpr double kHopelessRatio = 8;

inline double costOfLaunch(Device device) {
  return (device.info().launchSeconds + kHostSeconds) * kProductsPerSecond *
         static_cast<double>(dspk::detail::countWorkers(device));
}

/// Fewer outputs than this leave some of a device idle, and take no less time.
inline double countBusyOutputs(Device device) {
  return kOutputsPerThread * device.info().residentThreads *
         static_cast<double>(dspk::detail::countWorkers(device));
}

/// How much more than at its best such a kernel takes for a real [T, C] matrix.
inline double slowdownAcross(const View &matrix) {
  return 1 + kLastChannels * matrix.device().info().vectorLanes /
                 static_cast<double>(matrix.shape()[1]);
}

/// The real numbers of an array.
inline double countNumbers(const View &array) {
  return static_cast<double>(array.elementCount()) *
         (isComplex(array.type()) ? 2 : 1);
}

/// runBestPlan, among the plans that are not hopeless.
inline void runPromisingPlan(Stream &stream, const Problem &problem,
                             std::vector<Plan> plans) {
  double least = std::ranges::min_element(plans, {}, &Plan::estimate)->estimate;
  std::erase_if(plans, [&](const Plan &plan) {
    return plan.estimate > kHopelessRatio * least;
  });
  runBestPlan(stream, problem, plans);
}

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_COSTS_H
