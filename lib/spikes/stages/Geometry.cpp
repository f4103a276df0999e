#include "lib/spikes/stages/Geometry.h"

#include "lib/spikes/Support.h"

#include <cmath>
#include <map>

namespace dspk::spikes {

using namespace detail;
using io::Position;

namespace {

/// No probe needs a grid of more points; a unit other than micrometres does.
constexpr double kMaxGridPoints = 1e7;
constexpr size_t kMaxCentres = 1 << 16;
/// The histogram of abscissae whose peaks are the probe's columns.
constexpr double kColumnMargin = 100, kColumnBin = 50, kColumnSmoothing = 0.5;
constexpr int kColumnIterations = 100;

std::vector<double> distinct(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

std::vector<double> coordinates(std::span<const Position> positions,
                                double Position::*axis) {
  std::vector<double> values;
  for (const Position &position : positions)
    values.push_back(position.*axis);
  return values;
}

double rowSpacing(const Channels &channels, const Parameters &parameters) {
  std::vector gaps = distinct(coordinates(channels.positions, &Position::y));
  if (parameters.dmin || gaps.size() == 1)
    return parameters.dmin.value_or(1);
  std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
  gaps.erase(gaps.begin());
  std::ranges::sort(gaps);
  return (gaps[gaps.size() / 2] + gaps[(gaps.size() - 1) / 2]) / 2;
}

void checkGrid(double columns, double rows) {
  if (columns * rows > kMaxGridPoints)
    reject("the probe would need a grid of {:.0f} by {:.0f} centres; are its "
           "positions in micrometres? Else raise 'dmin' or 'dminx'",
           columns, rows);
}

/// Where k-means of the abscissae starts.
std::vector<double> guessColumns(const std::vector<double> &xs,
                                 const Parameters &parameters) {
  auto [low, high] = std::ranges::minmax(xs);
  std::vector<double> means;
  if (parameters.xCenters) {
    std::vector all = distinct(xs);
    int64_t count = std::min(*parameters.xCenters, std::ssize(all));
    for (int64_t i = 0; i < count; ++i)
      means.push_back(all[(2 * i + 1) * std::ssize(all) / (2 * count)]);
    return means;
  }
  checkGrid((high - low) / kColumnBin, 1);
  std::vector<double> bins(static_cast<size_t>((high - low) / kColumnBin) + 3);
  double first = low - kColumnMargin, step = (high + kColumnMargin - first) /
                                             static_cast<double>(bins.size());
  for (double x : xs)
    ++bins[static_cast<size_t>((x - first) / step)];
  bins = smooth(bins, kColumnSmoothing);
  for (size_t begin = 1, end = 0; begin + 1 < bins.size(); begin = end) {
    for (end = begin + 1; end + 1 < bins.size() && bins[end] == bins[begin];)
      ++end;
    size_t middle = (begin + end - 1) / 2;
    if (bins[begin] > std::max(bins[begin - 1], bins[end]))
      means.push_back(first + step * static_cast<double>(middle));
  }
  return means.empty() ? std::vector{low} : means;
}

std::vector<double> findColumns(const Channels &channels,
                                const Parameters &parameters) {
  std::vector xs = coordinates(channels.positions, &Position::x);
  std::vector means = guessColumns(xs, parameters);
  for (int iteration = 0; iteration < kColumnIterations; ++iteration) {
    std::map<double, std::pair<double, double>> sums;
    for (double x : xs) {
      auto &[sum, count] = sums[std::ranges::min(
          means, {}, [&](double mean) { return std::abs(mean - x); })];
      sum += x;
      ++count;
    }
    means.clear();
    for (const auto &[mean, members] : sums)
      means.push_back(members.first / members.second);
  }
  return means;
}

} // namespace

std::vector<double> detail::smooth(std::span<const double> values,
                                   double width) {
  int64_t count = std::ssize(values), radius = std::lround(4 * width);
  if (radius == 0)
    return {values.begin(), values.end()};
  std::vector<double> result(count);
  double total = 0;
  for (int64_t step = -radius; step <= radius; ++step) {
    double weight = std::exp(-0.5 * std::pow(step, 2) / (width * width));
    total += weight;
    for (int64_t i = 0; i < count; ++i) {
      int64_t at = ((i + step) % (2 * count) + 2 * count) % (2 * count);
      result[i] += weight * values[std::min(at, 2 * count - 1 - at)];
    }
  }
  for (double &value : result)
    value /= total;
  return result;
}

double detail::tallestStretch(const Channels &channels, double gap) {
  std::map<int64_t, std::vector<double>> shanks;
  for (int64_t c = 0; c < channels.count(); ++c)
    shanks[channels.shanks[c]].push_back(channels.positions[c].y);
  double tallest = 0;
  for (const auto &[shank, all] : shanks) {
    std::vector heights = distinct(all);
    for (size_t first = 0, last = 1; last < heights.size(); ++last) {
      if (heights[last] - heights[last - 1] > gap)
        first = last;
      tallest = std::max(tallest, heights[last] - heights[first]);
    }
  }
  return tallest;
}

Anchors detail::listNearest(std::vector<Position> places,
                            std::span<const Position> among, int64_t count) {
  Anchors anchors{std::move(places), std::min(count, std::ssize(among)), {}};
  std::vector<std::pair<double, int32_t>> ranked(among.size());
  for (Position place : anchors.positions) {
    for (int32_t i = 0; i < std::ssize(among); ++i)
      ranked[i] = {squaredDistance(place, among[i]), i};
    std::ranges::partial_sort(ranked, ranked.begin() + anchors.listed);
    for (int64_t i = 0; i < anchors.listed; ++i)
      anchors.channels.push_back(ranked[i].second);
  }
  return anchors;
}

Channels chooseChannels(const io::RecordingInfo &recording,
                        const Parameters &parameters) {
  recording.check();
  if (recording.positions.empty())
    reject("spike sorting needs the channels' positions, which this recording "
           "lacks; give a probe file");
  for (int64_t bad : parameters.badChannels)
    if (bad < 0 || bad >= recording.channels)
      reject("'bad_channels' names {}, but the recording has channels 0 to {}",
             bad, recording.channels - 1);
  Channels channels;
  std::map<std::pair<double, double>, int64_t> taken;
  for (int64_t column : recording.signalChannels()) {
    Position position = recording.positions[column];
    if (std::ranges::count(parameters.badChannels, column) ||
        !std::isfinite(position.x + position.y))
      continue;
    if (auto [other, isNew] = taken.insert({{position.x, position.y}, column});
        !isNew)
      reject("channels {} and {} are both at ({}, {}); each needs a position "
             "of its own, on different shanks too",
             other->second, column, position.x, position.y);
    channels.columns.push_back(column);
    channels.positions.push_back(position);
    channels.shanks.push_back(
        recording.shanks.empty() ? 0 : recording.shanks[column]);
  }
  if (channels.columns.empty())
    reject("no channel is left to sort");
  return channels;
}

Anchors placeCenters(const Channels &channels, const Parameters &parameters) {
  parameters.check();
  checkChannels("placeCenters", channels);
  std::map<int64_t, std::vector<Position>> shanks;
  for (int64_t c = 0; c < channels.count(); ++c)
    shanks[channels.shanks[c]].push_back(channels.positions[c]);

  double step = rowSpacing(channels, parameters) / 2;
  std::vector<double> xs, ys;
  for (const auto &[shank, positions] : shanks) {
    auto [left, right] =
        std::ranges::minmax(coordinates(positions, &Position::x));
    auto [low, high] =
        std::ranges::minmax(coordinates(positions, &Position::y));
    double gaps = std::nearbyint((right - left) / (parameters.dminx / 2)),
           steps = std::floor((high - low) / step + 1e-6);
    checkGrid(gaps + 1, steps + 1);
    for (int i = 0; i <= static_cast<int>(gaps); ++i)
      xs.push_back(left + (right - left) * i / std::max(gaps, 1.0));
    for (int i = 0; i <= static_cast<int>(steps); ++i)
      ys.push_back(low + step * i);
  }
  xs = distinct(xs);
  ys = distinct(ys);
  checkGrid(static_cast<double>(xs.size()), static_cast<double>(ys.size()));

  double reach = std::pow(parameters.maxChannelDistance, 2);
  std::vector<Position> centres;
  for (double x : xs)
    for (double y : ys)
      if (std::ranges::any_of(channels.positions, [&](Position channel) {
            return squaredDistance({x, y}, channel) <= reach;
          }))
        centres.push_back({x, y});
  if (centres.empty())
    reject("no centre is within 'max_channel_distance' of a channel");
  if (centres.size() > kMaxCentres)
    reject("the probe would need {} centres, over the limit of {}; raise "
           "'dmin' or 'dminx'",
           centres.size(), kMaxCentres);
  return listNearest(std::move(centres), channels.positions,
                     parameters.nearestChans);
}

std::vector<Position> detail::placeRegions(const Channels &channels,
                                           const Parameters &parameters) {
  auto [low, high] = std::ranges::minmax(
      coordinates(placeCenters(channels, parameters).positions, &Position::y));
  double spacing = rowSpacing(channels, parameters);
  std::vector<Position> points;
  for (double x : findColumns(channels, parameters))
    for (int i = 0; low - 1 + 2 * spacing * i < high + 1; ++i)
      points.push_back({x, low + spacing - 1 + 2 * spacing * i});
  return points;
}

} // namespace dspk::spikes
