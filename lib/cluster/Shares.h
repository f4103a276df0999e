// Each point's shares in the components of a mixture, on the device.

#ifndef DSPK_LIB_CLUSTER_SHARES_H
#define DSPK_LIB_CLUSTER_SHARES_H

#include "lib/cluster/Gaussians.h"
#include "lib/cluster/Sample.h"

namespace dspk::cluster::detail {

class Shares {
public:
  Shares(Stream &stream, const Sample &points, int64_t components);

  /// Gives each point wholly to one component.
  void setLabels(const View &given);
  void setRandom(uint64_t key);
  /// The step of expectation. Gives the mean log likelihood.
  double expect(std::string_view call, const Gaussians &mixture);

  /// About `origins`, or about the means if those are far from them.
  Moments sumMoments(std::vector<double> origins, bool withProducts);

  /// [N, K].
  Array probabilities() const;
  /// These two are those of the last expect().
  Array takeLabels() { return std::move(labels); }
  Array takeLikelihoods() { return std::move(likelihoods); }

private:
  /// The sums that a kernel adds up by chunks, of which each has this shape and
  /// keeps so many threads busy.
  template <typename Kernel>
  std::vector<double> sumChunks(Kernel kernel, const View &origins, Dims shape,
                                int64_t threads);
  std::vector<double> sumWideProducts(const View &origins);

  Stream &stream;
  const Sample &points;
  int64_t count;
  Array shares, likelihoods, labels;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_SHARES_H
