#include "lib/commands/Plot.h"

#include "dspk/FilterDesign.h"
#include "dspk/Spectral.h"
#include "dspk/Stream.h"
#include "lib/commands/Png.h"
#include "lib/drawing/Panel.h"
#include "lib/io/Elements.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <utility>

namespace dspk::cli {
namespace {

using namespace drawing;

// More channels or samples show more, less clearly.
constexpr int64_t kChannels = 8;
constexpr int64_t kTraceSamples = 3000;
// A longer excerpt steadies the spectrum, and a longer segment extends it to
// lower frequencies.
constexpr int64_t kExcerptSamples = 1 << 16;
constexpr int64_t kSegmentSamples = 1 << 12;
/// The decibels shown below the peak. Float32's rounding lies further down.
constexpr double kDecibelRange = 120;

// The layout, in pixels.
constexpr double kPanelWidth = 520, kPanelHeight = 300;
constexpr double kCellWidth = 620, kCellHeight = 390;
constexpr Point kPanelCorner{70, 40};
constexpr uint32_t kBeforeColor = 0x505860, kAfterColor = 0x1060C0;

/// In a cell of the two-by-two grid.
Box boxAt(int row, int column) {
  return {kPanelCorner.x + column * kCellWidth,
          kPanelCorner.y + row * kCellHeight, kPanelWidth, kPanelHeight};
}

/// Evenly spaced channels of a stretch of a recording, as float64.
struct Excerpt {
  Excerpt(const io::Reader &reader, double place)
      : info(reader.info()), rate(info.rate.value_or(1)) {
    int64_t count = std::min(kExcerptSamples, info.samples);
    first = std::clamp<int64_t>(std::llround(place * info.samples) - count / 2,
                                0, info.samples - count);
    int64_t shown = std::min(kChannels, info.channels);
    step = info.channels / shown;
    Array stored = io::detail::hostMatrix(info.type, shown, count);
    int64_t done = 0;
    reader.scan(first, count, [&](const View &block) {
      int64_t begin = std::exchange(done, done + block.shape()[0]);
      Stream(Device::cpu())
          .copy(block.slice(1, 0, shown * step, step).transpose(),
                stored.view().slice(1, begin, done));
    });
    values = io::detail::hostMatrix(ElementType::F64, shown, count);
    io::detail::convertElements(stored, values);
  }

  int64_t channels() const { return values.view().shape()[0]; }
  int64_t samples() const { return values.view().shape()[1]; }
  std::span<const double> channel(int64_t index) const {
    return std::span(values.view().select(0, index).data<double>(), samples());
  }

  const io::RecordingInfo &info;
  double rate;
  int64_t first;
  /// Between the channels taken.
  int64_t step;
  Array values;
};

/// Each channel about its own mean, and all to one scale.
void drawTraces(Drawing &drawing, int column, const Excerpt &excerpt,
                Interval time, std::string_view name, uint32_t color) {
  std::vector<std::vector<Point>> traces(excerpt.channels());
  double peak = 0;
  for (int64_t channel = 0; channel < excerpt.channels(); ++channel) {
    double sum = 0, count = 0;
    for (int64_t i = 0; i < excerpt.samples(); ++i) {
      Point point{(excerpt.first + i) / excerpt.rate,
                  excerpt.channel(channel)[i]};
      if (point.x < time.low || point.x > time.high)
        continue;
      if (std::isfinite(point.y)) {
        sum += point.y;
        ++count;
      } else {
        point.y = NAN;
      }
      traces[channel].push_back(point);
    }
    for (Point &point : traces[channel])
      peak = std::fmax(peak, std::abs(point.y -= sum / count));
  }

  double spacing = peak > 0 ? 1.5 * peak : 1;
  Panel panel(drawing, boxAt(0, column), time,
              {-0.7, excerpt.channels() - 0.3});
  for (double tick : time.ticks())
    panel.markX(tick, fmt::format("{:.9g}", tick));
  for (int64_t channel = 0; channel < excerpt.channels(); ++channel) {
    panel.markY(channel, std::to_string(channel * excerpt.step));
    for (Point &point : traces[channel])
      point.y = channel + point.y / spacing;
    panel.addCurve(traces[channel], color);
  }
  panel.addFrame(fmt::format("Channels {}, {:.3g}{} apart", name, spacing,
                             excerpt.info.unit == "uV" ? " uV" : ""),
                 excerpt.info.rate ? "Time (s)" : "Sample");
}

/// Decibels against the frequency's logarithm, without the bin at zero.
std::vector<Point> spectrumOf(const Excerpt &excerpt) {
  int64_t segment = std::min(kSegmentSamples, excerpt.samples());
  if (segment < 2)
    return {};
  signal::Framing framing{
      .window = signal::getWindow({signal::WindowType::Hann}, segment,
                                  signal::Symmetry::Periodic),
      .hop = segment / 2,
      .detrend = signal::Detrend::Constant};
  Array power = signal::welch(Device::cpu().defaultStream(), excerpt.values,
                              framing, {.axis = 1, .rate = excerpt.rate});
  std::vector<Point> curve;
  for (int64_t bin = 1; bin < power.view().shape()[1]; ++bin) {
    double sum = 0;
    for (int64_t channel = 0; channel < excerpt.channels(); ++channel)
      sum += *power.view().select(0, channel).select(0, bin).data<double>();
    curve.push_back({std::log10(bin * excerpt.rate / segment),
                     10 * std::log10(sum / excerpt.channels())});
  }
  return curve;
}

void drawSpectrum(Drawing &drawing, int column, const std::vector<Point> &curve,
                  Interval decades, bool hasRate, std::string_view name,
                  uint32_t color) {
  double peak = -INFINITY, least = INFINITY;
  for (Point point : curve)
    if (std::isfinite(point.y)) {
      peak = std::max(peak, point.y);
      least = std::min(least, point.y);
    }
  if (peak < least)
    peak = least = 0;
  Interval levels{std::max(least, peak - kDecibelRange) - 5, peak + 5};
  Panel panel(drawing, boxAt(1, column), decades, levels);
  for (double power = std::ceil(decades.low); power <= decades.high; ++power)
    panel.markX(power, fmt::format("{:g}", std::pow(10, power)));
  for (double tick : levels.ticks())
    panel.markY(tick, fmt::format("{:g}", tick));
  panel.addCurve(curve, color);
  panel.addFrame(fmt::format("Their power density {} (dB)", name),
                 hasRate ? "Frequency (Hz)" : "Cycles a sample");
}

} // namespace

std::string plot(const io::Reader &before, const io::Reader &after,
                 double place, std::string_view extension) {
  if (extension != ".svg" && extension != ".png")
    detail::reject("the name of a plot must end in .svg or .png");
  if (after.info().samples == 0)
    detail::reject("there are no samples to plot");

  Drawing drawing{2 * static_cast<int>(kCellWidth),
                  2 * static_cast<int>(kCellHeight)};
  double rate = before.info().rate.value_or(1);
  Interval decades{std::log10(rate / kSegmentSamples), std::log10(rate / 2)};
  Excerpt excerpts[] = {{before, place}, {after, place}};
  std::vector<Point> curves[] = {spectrumOf(excerpts[0]),
                                 spectrumOf(excerpts[1])};
  for (const std::vector<Point> &curve : curves)
    if (!curve.empty())
      decades = {std::min(decades.low, curve.front().x),
                 std::max(decades.high, curve.back().x)};

  for (int column : {0, 1}) {
    const Excerpt &excerpt = excerpts[column];
    // Both sides show the same stretch of time.
    double duration = excerpt.info.samples / excerpt.rate;
    double span =
        duration * std::min(1.0, 1.0 * kTraceSamples / before.info().samples);
    double start =
        std::clamp(place * duration - span / 2, 0.0, duration - span);
    std::string_view name = column ? "after" : "before";
    uint32_t color = column ? kAfterColor : kBeforeColor;
    drawTraces(drawing, column, excerpt, {start, start + span}, name, color);
    drawSpectrum(drawing, column, curves[column], decades,
                 excerpt.info.rate.has_value(), name, color);
  }
  return extension == ".svg" ? toSvg(drawing) : toPng(drawing);
}

} // namespace dspk::cli
