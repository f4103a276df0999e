#include "lib/drawing/Drawing.h"

#include <fmt/core.h>

#include <cmath>

namespace dspk::drawing {

static double toTenths(double pixels) { return std::round(10 * pixels) / 10; }

std::string toSvg(const Drawing &drawing) {
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
      "viewBox=\"0 0 {0} {1}\" font-family=\"sans-serif\" font-size=\"{2}\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n",
      drawing.width, drawing.height, kFontSize);
  for (const Drawing::Line &line : drawing.lines) {
    svg += fmt::format("<polyline fill=\"none\" stroke=\"#{:06x}\" "
                       "stroke-linejoin=\"round\" points=\"",
                       line.color);
    for (auto [x, y] : line.points)
      svg += fmt::format("{:g},{:g} ", toTenths(x), toTenths(y));
    svg += "\"/>\n";
  }
  for (const auto &[points, color] : drawing.dots) {
    svg += fmt::format("<path stroke=\"#{:06x}\" stroke-width=\"2\" "
                       "stroke-linecap=\"round\" d=\"",
                       color);
    for (auto [x, y] : points)
      svg += fmt::format("M{:g} {:g}h0", toTenths(x), toTenths(y));
    svg += "\"/>\n";
  }
  constexpr std::string_view kAnchors[] = {"start", "middle", "end"};
  for (const auto &[place, text, anchor] : drawing.labels)
    svg += fmt::format(
        "<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n",
        place.x, place.y, kAnchors[static_cast<size_t>(anchor)], text);
  return svg + "</svg>\n";
}

} // namespace dspk::drawing
