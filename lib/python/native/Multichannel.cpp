// References, spatial filters and peaks. Signals are [T, C].

#include "lib/python/native/Binding.h"

#include "dspk/Peaks.h"
#include "dspk/Spatial.h"

namespace dspk::python {

using namespace signal;

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<ReferenceStatistic>(module, "ReferenceStatistic")
      .value("average", ReferenceStatistic::Average)
      .value("median", ReferenceStatistic::Median)
      .value("lower_median", ReferenceStatistic::LowerMedian);
  nb::enum_<Polarity>(module, "Polarity")
      .value("positive", Polarity::Positive)
      .value("negative", Polarity::Negative)
      .value("both", Polarity::Both);

  define(module, "common_reference",
         [](Stream &stream, const View &x, const View &y,
            ReferenceStatistic statistic, const std::vector<int64_t> &groups) {
           commonReference(stream, x, y, {0, statistic, groups});
         });
  define(module, "spatial_filter",
         [](Stream &stream, const View &x, const View &weights) {
           return spatialFilter(stream, x, weights);
         });
  define(module, "noise_level",
         [](Stream &stream, const View &x) { return noiseLevel(stream, x); });
  define(module, "find_peaks",
         [](Stream &stream, const View &x, const View &thresholds,
            Polarity polarity, int64_t distance,
            const std::optional<View> &neighbors, int64_t begin,
            std::optional<int64_t> end) {
           auto [samples, channels, values] =
               detectPeaks(stream, x, thresholds,
                           {0, polarity, distance, neighbors, begin, end});
           return std::tuple(std::move(samples), std::move(channels),
                             std::move(values));
         });
  define(module, "cut_clips",
         [](Stream &stream, const View &x, const View &samples, int64_t before,
            int64_t after, const std::optional<View> &channels,
            const std::optional<View> &neighbors) {
           return cutClips(stream, x, samples, before, after,
                           {0, channels, neighbors});
         });
});

} // namespace dspk::python
