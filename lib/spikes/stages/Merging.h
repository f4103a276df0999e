// Comparing and merging templates, by their components. Templates are few, and
// touch few channels each, so this is the host's work.

#ifndef DSPK_LIB_SPIKES_STAGES_MERGING_H
#define DSPK_LIB_SPIKES_STAGES_MERGING_H

#include "dspk/SpikeStages.h"

namespace dspk::spikes::detail {

class TemplateSet {
public:
  /// The arguments have been checked.
  TemplateSet(Templates templates, const Waveforms &waveforms,
              const Parameters &parameters);

  int64_t count() const { return templates.count(); }
  /// The channels on which a template is not zero, ascending.
  const std::vector<int32_t> &support(int64_t u) const { return supports[u]; }
  /// The P components on a channel.
  std::span<const float> row(int64_t u, int64_t channel) const;
  std::vector<float> waveform(int64_t u, int64_t channel) const;
  double norm(int64_t u) const { return norms[u]; }
  /// All channels, by decreasing norm.
  std::vector<int64_t> rankChannels(int64_t u) const;

  /// As in overlaps(), or empty if the two share no channel.
  std::vector<float> overlap(int64_t u, int64_t v) const;

  struct Likeness {
    double similarity = 0;
    /// The samples by which v is later than u.
    int64_t lag = 0;
  };
  Likeness compare(int64_t u, int64_t v) const;

  /// [P, P]: times a row of components, it makes their waveform `lag` samples
  /// earlier. What enters is the other end if it `wraps`, else the edge.
  std::vector<float> advancing(int64_t lag, bool wraps) const;
  void transform(int64_t u, std::span<const float> matrix);

  /// Each template that `visits` accepts, the largest first, tries the others
  /// down to a `least` similarity. It absorbs the first for which `joins` is
  /// true, which may transform that one, and starts again.
  void
  merge(double least, const std::function<bool(int64_t u)> &visits,
        const std::function<bool(int64_t u, int64_t v, int64_t lag)> &joins);
  bool survives(int64_t u) const { return templates.counts[u] > 0; }
  Templates survivors() const;

private:
  void measure(int64_t u);
  void absorb(int64_t u, int64_t v);

  Templates templates;
  std::vector<float> basis;
  int64_t channels, components, length;
  /// [P, P, 2 L + 1]: the overlaps of the basis.
  std::vector<float> basisOverlaps;
  std::vector<std::vector<int32_t>> supports;
  std::vector<double> norms;
};

/// Each row of `rows` times the square `matrix`, in place.
void multiplyRows(std::span<float> rows, std::span<const float> matrix,
                  int64_t width);

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_STAGES_MERGING_H
