// The local maxima of a vector. Each call returns its properties as pairs of a
// name and an array, and whether a prominence and a width were 0.

#include "lib/python/native/Binding.h"

#include "dspk/FindPeaks.h"

#include <nanobind/stl/variant.h>

namespace dspk::python {

using namespace signal;

using Limits = std::optional<
    std::pair<std::optional<PeakLimit>, std::optional<PeakLimit>>>;

static std::optional<PeakInterval> toInterval(const Limits &limits) {
  if (!limits)
    return std::nullopt;
  return PeakInterval{limits->first, limits->second};
}

static auto unpack(Stream &stream, PeakProperties found) {
  std::vector<std::pair<std::string, Tensor>> vectors;
  vectors.reserve(found.vectors.size());
  for (auto &[name, vector] : found.vectors)
    vectors.emplace_back(name, share(stream, std::move(vector)));
  return std::tuple(std::move(vectors), found.zeroProminence, found.zeroWidth);
}

static const Subject kSubject([](nb::module_ &module) {
  define(module, "find_peaks",
         [](Stream &stream, const View &x, const Limits &plateauSize,
            const Limits &height, const Limits &threshold,
            const Limits &prominence, const Limits &width,
            std::optional<double> distance, std::optional<int64_t> window,
            double relativeHeight) {
           return unpack(stream,
                         findPeaks(stream, x,
                                   {toInterval(plateauSize), toInterval(height),
                                    toInterval(threshold), distance,
                                    toInterval(prominence), toInterval(width),
                                    window, relativeHeight}));
         });
  define(module, "peak_prominences",
         [](Stream &stream, const View &x, const View &peaks,
            std::optional<int64_t> window) {
           return unpack(stream, peakProminences(stream, x, peaks, window));
         });
  define(module, "peak_widths",
         [](Stream &stream, const View &x, const View &peaks,
            const View &prominences, const View &leftBases,
            const View &rightBases, double relativeHeight) {
           return unpack(stream,
                         peakWidths(stream, x, peaks,
                                    {prominences, leftBases, rightBases},
                                    relativeHeight));
         });
});

} // namespace dspk::python
