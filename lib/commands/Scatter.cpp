#include "lib/commands/Scatter.h"

#include "dspk/Pca.h"
#include "lib/io/Elements.h"

#include <fmt/core.h>

#include <algorithm>

namespace dspk::cli {
namespace {

using namespace drawing;

constexpr int kSize = 800;
constexpr double kMargin = 50, kDotRadius = 1.5;
/// More points fill in the picture, and make an SVG file larger.
constexpr int64_t kMaxDots = 20000;
constexpr uint32_t kNoiseColor = 0xC8C8C8, kFrameColor = 0x808080;

/// Every `step`th point. A single column is drawn against the row.
std::vector<Point> flatten(Stream &stream, const View &points, int64_t step) {
  auto [rows, columns] = std::pair(points.shape()[0], points.shape()[1]);
  Array scores;
  if (columns > 2) {
    linalg::Pca pca = linalg::fitPca(stream, points, 2);
    scores = linalg::project(stream, points, pca.mean, pca.components);
    columns = 2;
  }
  Array stored = io::detail::hostMatrix(points.type(), rows, columns);
  stream.copy(points.shape()[1] > 2 ? scores.view() : points, stored);
  stream.synchronize();
  std::vector<double> values(rows * columns);
  io::detail::convertElements(stored, View::of(values));

  std::vector<Point> flat;
  for (int64_t row = 0; row < rows; row += step)
    flat.push_back(columns == 2 ? Point{values[2 * row], values[2 * row + 1]}
                                : Point{static_cast<double>(row), values[row]});
  return flat;
}

/// Stretches one coordinate from pixel `from` to `to`, and gives its range.
std::string stretch(std::span<Point> points, double Point::*coordinate,
                    double from, double to) {
  auto [least, most] = std::ranges::minmax(points, {}, coordinate);
  double low = least.*coordinate, high = most.*coordinate;
  for (Point &point : points)
    point.*coordinate =
        from +
        (to - from) *
            (high > low ? (point.*coordinate - low) / (high - low) : 0.5);
  return fmt::format("{:.4g} to {:.4g}", low, high);
}

Drawing::Line square(Point center, double radius, uint32_t color) {
  double left = center.x - radius, right = center.x + radius,
         top = center.y - radius, bottom = center.y + radius;
  return {
      {{left, top}, {right, top}, {right, bottom}, {left, bottom}, {left, top}},
      color};
}

} // namespace

Drawing drawClusters(Stream &stream, const View &points,
                     std::span<const int32_t> labels,
                     const std::string &title) {
  int64_t step = (std::ssize(labels) + kMaxDots - 1) / kMaxDots;
  std::vector dots = flatten(stream, points, step);
  std::string across = stretch(dots, &Point::x, kMargin, kSize - kMargin),
              up = stretch(dots, &Point::y, kSize - kMargin, kMargin);

  constexpr double kMiddle = kSize / 2.0;
  Drawing drawing{kSize, kSize};
  drawing.lines.push_back(
      square({kMiddle, kMiddle}, kMiddle - 0.8 * kMargin, kFrameColor));
  for (size_t dot = 0; dot < dots.size(); ++dot) {
    int32_t label = labels[dot * step];
    drawing.lines.push_back(square(
        dots[dot], kDotRadius,
        label < 0 ? kNoiseColor : kPalette[label % std::size(kPalette)]));
  }
  std::string_view axes = points.shape()[1] > 2    ? "principal components"
                          : points.shape()[1] == 2 ? "columns"
                                                   : "row and value";
  drawing.labels = {{{kMiddle, kMargin / 2}, title, Drawing::Anchor::Middle},
                    {{kMiddle, kSize - kMargin / 3},
                     fmt::format("{} ({} across, {} up)", axes, across, up),
                     Drawing::Anchor::Middle}};
  return drawing;
}

} // namespace dspk::cli
