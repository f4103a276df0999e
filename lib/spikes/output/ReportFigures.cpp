#include "lib/spikes/output/ReportFigures.h"

#include "lib/drawing/Panel.h"
#include "lib/spikes/output/Phy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace dspk::spikes::detail {
namespace {

using namespace drawing;

// More of these show more, and make the page larger and slower.
constexpr int64_t kMaxDots = 20000;
constexpr int64_t kMaxDriftPoints = 1000;
constexpr int64_t kMaxDriftBlocks = std::size(kPalette);

// The layout, in pixels. Time runs alike in the drift and among the spikes.
constexpr int kPageWidth = 1160, kFootHeight = 46;
constexpr Box kDriftBox{60, 30, 780, 150};
constexpr Box kTimeBox{60, 30, 780, 480}, kProbeBox{900, 30, 240, 480};
constexpr int kCardHeight = 84;
constexpr Box kTemplateBox{1, 2, 120, kCardHeight - 4};
constexpr int kBarWidth = 2;

constexpr uint32_t kContactColor = 0x909090, kBarColor = 0x505860;
/// The margin around the probe, in micrometres.
constexpr double kProbeMargin = 15;
/// Half a contact's mark, as a share of the probe's width.
constexpr double kContactShare = 0.02;

Drawing sheetFor(Box box) {
  return {kPageWidth, static_cast<int>(box.top + box.height) + kFootHeight};
}

Panel markedPanel(Drawing &drawing, Box box, Interval x, Interval y) {
  Panel panel(drawing, box, x, y);
  for (double tick : x.ticks())
    panel.markX(tick, fmt::format("{:g}", tick));
  for (double tick : y.ticks())
    panel.markY(tick, fmt::format("{:g}", tick));
  return panel;
}

Interval timeOf(const Sorting &sorting) {
  return {0, sorting.recording.samples / *sorting.recording.rate};
}

Interval extentOf(const Channels &channels, double io::Position::*coordinate) {
  auto [least, most] = std::ranges::minmax(channels.positions, {}, coordinate);
  return {least.*coordinate - kProbeMargin, most.*coordinate + kProbeMargin};
}

/// The step that takes at most `most` of `count`.
int64_t stepFor(int64_t count, int64_t most) {
  return std::max<int64_t>((count + most - 1) / most, 1);
}

/// A colour of the same hue, nearer to white.
uint32_t paler(uint32_t color) { return (color >> 1 & 0x7F7F7F) + 0x808080; }

} // namespace

uint32_t colorOf(int64_t unit) { return kPalette[unit % std::size(kPalette)]; }

std::string drawDrift(const Sorting &sorting) {
  const auto &[depths, shifts] = sorting.drift;
  int64_t blocks = std::ssize(depths), batches = std::ssize(shifts) / blocks;
  double seconds = sorting.parameters.batchSize / *sorting.recording.rate;
  auto [least, most] = std::ranges::minmax(shifts);
  double margin = sorting.parameters.binningDepth;

  Drawing drawing = sheetFor(kDriftBox);
  Panel panel = markedPanel(drawing, kDriftBox, timeOf(sorting),
                            {-most - margin, -least + margin});
  int64_t step = stepFor(batches, kMaxDriftPoints),
          blockStep = stepFor(blocks, kMaxDriftBlocks);
  for (int64_t block = 0; block < blocks; block += blockStep) {
    std::vector<Point> curve;
    for (int64_t batch = 0; batch < batches; batch += step)
      for (int64_t edge : {batch, batch + step})
        curve.push_back({edge * seconds, -shifts[batch * blocks + block]});
    int64_t place = block / blockStep;
    panel.addCurve(curve, kPalette[place]);
    if (blocks == 1)
      break;

    // The legend's lowest entry is the lowest block.
    Point key{kProbeBox.left,
              kDriftBox.top + kDriftBox.height * (1 - 0.1 * place)};
    drawing.lines.push_back({{key, {key.x + 20, key.y}}, kPalette[place]});
    drawing.labels.push_back(
        {{key.x + 28, key.y + 4}, fmt::format("at {:.0f} µm", depths[block])});
  }
  panel.addFrame("Movement of the tissue (µm)", "Time (s)");
  return toSvg(drawing);
}

std::string drawPositions(const Sorting &sorting) {
  Interval heights = extentOf(sorting.channels, &io::Position::y);
  Drawing drawing = sheetFor(kTimeBox);
  Panel inTime = markedPanel(drawing, kTimeBox, timeOf(sorting), heights);
  Interval across = extentOf(sorting.channels, &io::Position::x);
  Panel onProbe = markedPanel(drawing, kProbeBox, across, heights);
  double radius = kContactShare * (across.high - across.low);
  for (auto [x, y] : sorting.channels.positions)
    onProbe.addCurve({{x - radius, y}, {x + radius, y}}, kContactColor);

  constexpr size_t kColors = std::size(kPalette);
  std::vector<Point> times[kColors], places[kColors];
  int64_t count = std::ssize(sorting.samples), step = stepFor(count, kMaxDots);
  for (int64_t spike = 0; spike < count; spike += step) {
    size_t color = sorting.units[spike] % kColors;
    Point place{sorting.positions[2 * spike], sorting.positions[2 * spike + 1]};
    places[color].push_back(place);
    times[color].push_back(
        {sorting.samples[spike] / *sorting.recording.rate, place.y});
  }
  for (size_t color = 0; color < kColors; ++color) {
    inTime.addDots(std::move(times[color]), colorOf(color));
    onProbe.addDots(std::move(places[color]), colorOf(color));
  }
  inTime.addFrame(step == 1
                      ? "Height (µm) of each spike"
                      : fmt::format("Height (µm) of one spike in {}", step),
                  "Time (s)");
  onProbe.addFrame("The same, among the contacts", "Across the probe (µm)");
  return toSvg(drawing);
}

std::string drawTemplate(const Sorting &sorting, int64_t unit) {
  int64_t length = sorting.parameters.nt;
  std::vector waveform = waveformOf(sorting, unit);
  auto [least, most] = std::ranges::minmax(waveform);
  Drawing drawing{static_cast<int>(kTemplateBox.width) + 2, kCardHeight};
  Panel panel(drawing, kTemplateBox, {0, length - 1.0}, {least, most});
  // The strongest is drawn last, over the others.
  for (int64_t rank = std::min(kShownChannels, sorting.listed); rank-- > 0;) {
    int64_t channel = sorting.featureChannels[unit * sorting.listed + rank];
    std::vector<Point> curve;
    for (int64_t t = 0; t < length; ++t)
      curve.push_back({static_cast<double>(t), waveform[channel * length + t]});
    panel.addCurve(curve, rank ? paler(colorOf(unit)) : colorOf(unit));
  }
  return toSvg(drawing);
}

std::string drawCorrelogram(std::span<const int64_t> counts) {
  constexpr int kBars = 2 * kShownLags + 1;
  counts = counts.subspan(counts.size() / 2 - kShownLags, kBars);
  double tallest = std::max<int64_t>(std::ranges::max(counts), 1);
  constexpr double kFloor = kCardHeight - 1;

  // The page's style fills this outline.
  std::vector<Point> outline = {{0, kFloor}};
  for (int bar = 0; bar <= kBars; ++bar) {
    double x = bar * kBarWidth,
           height = bar < kBars ? counts[bar] / tallest : 0;
    double y = std::round(kFloor - height * (kFloor - 1));
    if (y != outline.back().y || bar == kBars)
      outline.insert(outline.end(), {{x, outline.back().y}, {x, y}});
  }
  return toSvg({kBars * kBarWidth, kCardHeight, {{outline, kBarColor}}});
}

} // namespace dspk::spikes::detail
