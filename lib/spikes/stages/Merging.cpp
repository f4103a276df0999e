#include "lib/spikes/stages/Merging.h"

#include "lib/spikes/Support.h"

#include <cmath>

namespace dspk::spikes {

using namespace detail;

/// Learned templates merge from this similarity on, if their norms differ by
/// less than this share of their mean.
static constexpr double kSameShape = 0.9, kSameNorm = 0.2;
static constexpr double kNormFloor = 1e-6;

static double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

static void addScaled(std::span<float> sum, float scale, const float *term) {
  for (size_t i = 0; i < sum.size(); ++i)
    sum[i] += scale * term[i];
}

/// `vector` times a matrix of `width` columns.
static std::vector<float> combineRows(std::span<const float> vector,
                                      std::span<const float> matrix,
                                      int64_t width) {
  std::vector<float> sum(width);
  for (size_t i = 0; i < vector.size(); ++i)
    addScaled(sum, vector[i], &matrix[i * width]);
  return sum;
}

/// The sum of a[j] b[j + lag].
static double correlate(std::span<const float> a, std::span<const float> b,
                        int64_t lag) {
  size_t shared = a.size() - std::abs(lag);
  return lag < 0 ? dot(a.last(shared), b) : dot(b.last(shared), a);
}

void detail::multiplyRows(std::span<float> rows, std::span<const float> matrix,
                          int64_t width) {
  for (size_t first = 0; first < rows.size(); first += width)
    std::ranges::copy(combineRows(rows.subspan(first, width), matrix, width),
                      &rows[first]);
}

TemplateSet::TemplateSet(Templates given, const Waveforms &waveforms,
                         const Parameters &parameters)
    : templates(std::move(given)), basis(waveforms.basis),
      channels(std::ssize(templates.weights) /
               std::max<int64_t>(count() * parameters.nPcs, 1)),
      components(parameters.nPcs), length(parameters.nt), supports(count()),
      norms(count()) {
  for (int64_t p = 0; p < components; ++p)
    for (int64_t q = 0; q < components; ++q)
      for (int64_t lag = -length; lag <= length; ++lag)
        basisOverlaps.push_back(static_cast<float>(
            correlate(std::span(basis).subspan(p * length, length),
                      std::span(basis).subspan(q * length, length), lag)));
  for (int64_t u = 0; u < count(); ++u)
    measure(u);
}

void TemplateSet::measure(int64_t u) {
  supports[u].clear();
  double energy = 0;
  for (int32_t c = 0; c < channels; ++c)
    if (double square = dot(row(u, c), row(u, c)); square > 0) {
      supports[u].push_back(c);
      energy += square;
    }
  norms[u] = std::sqrt(energy);
}

std::span<const float> TemplateSet::row(int64_t u, int64_t channel) const {
  return std::span(templates.weights)
      .subspan((u * channels + channel) * components, components);
}

std::vector<float> TemplateSet::waveform(int64_t u, int64_t channel) const {
  return combineRows(row(u, channel), basis, length);
}

std::vector<int64_t> TemplateSet::rankChannels(int64_t u) const {
  std::vector<double> squares(channels);
  for (int32_t c : supports[u])
    squares[c] = dot(row(u, c), row(u, c));
  return orderBy(channels, [&](int64_t c) { return -squares[c]; });
}

std::vector<float> TemplateSet::overlap(int64_t u, int64_t v) const {
  std::vector<int32_t> shared;
  std::ranges::set_intersection(supports[u], supports[v],
                                std::back_inserter(shared));
  if (shared.empty())
    return {};
  std::vector<float> products(components * components);
  for (int32_t c : shared)
    for (int64_t p = 0; p < components; ++p)
      addScaled(std::span(products).subspan(p * components, components),
                row(u, c)[p], row(v, c).data());
  return combineRows(products, basisOverlaps, 2 * length + 1);
}

TemplateSet::Likeness TemplateSet::compare(int64_t u, int64_t v) const {
  std::vector values = overlap(u, v);
  if (values.empty())
    return {};
  auto best = std::ranges::max_element(values);
  return {*best / ((norms[u] + kNormFloor) * (norms[v] + kNormFloor)),
          best - values.begin() - length};
}

std::vector<float> TemplateSet::advancing(int64_t lag, bool wraps) const {
  std::vector<float> matrix, moved(length);
  for (int64_t p = 0; p < components; ++p) {
    for (int64_t j = 0; j < length; ++j)
      moved[j] = basis[p * length +
                       (wraps ? (j + lag + length) % length
                              : std::clamp<int64_t>(j + lag, 0, length - 1))];
    for (int64_t q = 0; q < components; ++q)
      matrix.push_back(static_cast<float>(
          dot(moved, std::span(basis).subspan(q * length, length))));
  }
  return matrix;
}

void TemplateSet::transform(int64_t u, std::span<const float> matrix) {
  int64_t size = channels * components;
  multiplyRows(std::span(templates.weights).subspan(u * size, size), matrix,
               components);
  measure(u);
}

void TemplateSet::absorb(int64_t u, int64_t v) {
  std::vector<int64_t> &counts = templates.counts;
  counts[u] += counts[v];
  float share = static_cast<float>(counts[v]) / static_cast<float>(counts[u]);
  counts[v] = 0;
  int64_t size = channels * components;
  float *into = &templates.weights[u * size];
  for (int64_t i = 0; i < size; ++i)
    into[i] = std::lerp(into[i], templates.weights[v * size + i], share);
  measure(u);
}

void TemplateSet::merge(
    double least, const std::function<bool(int64_t)> &visits,
    const std::function<bool(int64_t, int64_t, int64_t)> &joins) {
  auto absorbOne = [&](int64_t u) {
    std::vector<std::pair<int64_t, Likeness>> others;
    for (int64_t v = 0; v < count(); ++v)
      if (v != u && survives(v))
        if (Likeness likeness = compare(u, v); likeness.similarity >= least)
          others.emplace_back(v, likeness);
    std::ranges::sort(others, {}, [](const auto &other) {
      return std::pair(-other.second.similarity, other.first);
    });
    for (auto [v, likeness] : others)
      if (joins(u, v, likeness.lag)) {
        absorb(u, v);
        return true;
      }
    return false;
  };
  for (int64_t u :
       orderBy(count(), [&](int64_t u) { return -templates.counts[u]; }))
    for (bool goesOn = survives(u) && visits(u); goesOn;)
      goesOn = absorbOne(u);
}

Templates TemplateSet::survivors() const {
  std::vector<int64_t> rows;
  for (int64_t u = 0; u < count(); ++u)
    if (survives(u))
      rows.push_back(u);
  return {pickRows(templates.weights, rows, channels * components),
          pickRows(templates.counts, rows)};
}

std::vector<float> overlaps(const Templates &templates,
                            const Waveforms &waveforms,
                            const Parameters &parameters) {
  checkBasis("overlaps", waveforms, parameters);
  checkTemplates("overlaps", templates, parameters);
  TemplateSet set(templates, waveforms, parameters);
  std::vector<float> result;
  for (int64_t u = 0; u < set.count(); ++u)
    for (int64_t v = 0; v < set.count(); ++v) {
      std::vector values = set.overlap(u, v);
      values.resize(2 * parameters.nt + 1);
      append(result, values);
    }
  return result;
}

/// How far after the middle a template best matches any shape, on any channel.
static int64_t findLag(const TemplateSet &set, int64_t u,
                       std::span<const float> shapes, int64_t length) {
  std::vector<double> matches(length);
  for (int32_t c : set.support(u)) {
    std::vector waveform = set.waveform(u, c);
    for (size_t first = 0; first < shapes.size(); first += length)
      for (int64_t t = 0; t < length; ++t)
        matches[t] = std::max(matches[t],
                              std::abs(correlate(shapes.subspan(first, length),
                                                 waveform, t - length / 2)));
  }
  return std::ranges::max_element(matches) - matches.begin() - length / 2;
}

Templates learnTemplates(const Templates &templates, const Waveforms &waveforms,
                         const Parameters &parameters) {
  checkBasis("learnTemplates", waveforms, parameters);
  checkTemplates("learnTemplates", templates, parameters);
  if (waveforms.shapes.empty())
    reject("learnTemplates: needs a shape");
  TemplateSet set(templates, waveforms, parameters);
  for (int64_t u = 0; u < set.count(); ++u)
    set.transform(
        u, set.advancing(findLag(set, u, waveforms.shapes, parameters.nt),
                         /*wraps=*/true));
  set.merge(
      kSameShape, [](int64_t) { return true; },
      [&](int64_t u, int64_t v, int64_t) {
        return std::abs(set.norm(u) - set.norm(v)) <
               kSameNorm * (set.norm(u) + set.norm(v)) / 2;
      });
  return set.survivors();
}

} // namespace dspk::spikes
