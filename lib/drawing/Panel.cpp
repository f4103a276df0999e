#include "lib/drawing/Panel.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dspk::drawing {

using Anchor = Drawing::Anchor;

static constexpr double kLabelGap = 8, kLineHeight = 18;
static constexpr uint32_t kFrameColor = 0x606060, kGridColor = 0xE4E4E4;

double Interval::fractionAt(double value) const {
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

std::vector<double> Interval::ticks() const {
  double rough = (high - low) / 6;
  double step = std::pow(10, std::floor(std::log10(rough)));
  step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
  std::vector<double> values;
  for (double i = std::ceil(low / step); i * step <= high; ++i)
    values.push_back(i * step + 0.0);
  return values;
}

void Panel::markX(double value, std::string text) {
  addCurve({{value, y.low}, {value, y.high}}, kGridColor);
  Point foot = toPixels({value, y.low});
  drawing.labels.push_back(
      {{foot.x, foot.y + kLineHeight}, std::move(text), Anchor::Middle});
}

void Panel::markY(double value, std::string text) {
  addCurve({{x.low, value}, {x.high, value}}, kGridColor);
  Point start = toPixels({x.low, value});
  drawing.labels.push_back({{start.x - kLabelGap, start.y + kLabelGap / 2},
                            std::move(text),
                            Anchor::End});
}

void Panel::addFrame(std::string title, std::string xName) {
  addCurve({{x.low, y.high}, {x.low, y.low}, {x.high, y.low}}, kFrameColor);
  drawing.labels.push_back({{box.left, box.top - kLabelGap}, std::move(title)});
  drawing.labels.push_back(
      {{box.left + box.width / 2, box.top + box.height + 2 * kLineHeight},
       std::move(xName),
       Anchor::Middle});
}

void Panel::addCurve(const std::vector<Point> &values, uint32_t color) {
  bool continues = false;
  for (Point value : values)
    if (std::isnan(value.y)) {
      continues = false;
    } else {
      if (!std::exchange(continues, true))
        drawing.lines.push_back({.color = color});
      drawing.lines.back().points.push_back(toPixels(value));
    }
}

void Panel::addDots(std::vector<Point> values, uint32_t color) {
  std::erase_if(values,
                [](Point value) { return std::isnan(value.x + value.y); });
  for (Point &value : values)
    value = toPixels(value);
  drawing.dots.push_back({std::move(values), color});
}

Point Panel::toPixels(Point value) const {
  return {box.left + x.fractionAt(value.x) * box.width,
          box.top + (1 - y.fractionAt(value.y)) * box.height};
}

} // namespace dspk::drawing
