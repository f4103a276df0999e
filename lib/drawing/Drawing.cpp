// A PNG's labels are drawn in strokes too, so that no font need be installed.

#include "lib/drawing/Drawing.h"

#include "runtime/support/Diagnostics.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace dspk::drawing {
namespace {

constexpr uint32_t kTextColor = 0x202020;

/// Strokes between spaces. Each point is two digits: 0 to 4 rightward, and 0 to
/// 6 upward from the baseline.
const std::map<char, std::string_view> kGlyphs = {
    {'A', "002640 1232"},
    {'B', "00063645443342413000 0333"},
    {'C', "4536160501103041"},
    {'D', "00062644422000"},
    {'E', "40000646 0333"},
    {'F', "000646 0333"},
    {'G', "45361605011030414323"},
    {'H', "0006 4046 0343"},
    {'I', "2026 1030 1636"},
    {'J', "4641301001"},
    {'K', "0006 460340"},
    {'L', "060040"},
    {'M', "0006234640"},
    {'N', "00064046"},
    {'O', "100105163645413010"},
    {'P', "00063645443303"},
    {'Q', "100105163645413010 2240"},
    {'R', "00063645443303 2340"},
    {'S', "453616050413334241301001"},
    {'T', "2026 0646"},
    {'U', "060110304146"},
    {'V', "062046"},
    {'W', "0610243046"},
    {'X', "0046 0640"},
    {'Y', "062346 2320"},
    {'Z', "06460040"},
    {'0', "100105163645413010"},
    {'1', "152620 1030"},
    {'2', "05163645440040"},
    {'3', "05163645443342413010 1001 2333"},
    {'4', "30360242"},
    {'5', "460604344341301001"},
    {'6', "36160501103041433404"},
    {'7', "064610"},
    {'8', "13040516364544331302011030414233"},
    {'9', "10304145361605031242"},
    {'.', "2021"},
    {',', "2110"},
    {'-', "1333"},
    {'+', "0343 2125"},
    {'/', "1036"},
    {'(', "36242230"},
    {')', "16242210"}};
/// Pixels for a step of a glyph's grid, and steps from one glyph to the next.
constexpr double kGlyphStep = 1.5;
constexpr double kGlyphAdvance = 6;

/// Rows of RGB on white, each after the byte with which PNG starts a row.
class Raster {
public:
  Raster(int width, int height)
      : width(width), height(height), bytes(height * rowBytes(), '\xFF') {
    for (int y = 0; y < height; ++y)
      bytes[y * rowBytes()] = 0;
  }

  const std::string &data() const { return bytes; }

  /// One pixel wide, with smooth edges.
  void drawSegment(Point from, Point to, uint32_t color) {
    double dx = to.x - from.x, dy = to.y - from.y;
    auto pixels = [](double a, double b, int size) {
      return std::pair<int, int>(std::max(std::min(a, b) - 1, 0.0),
                                 std::min(std::max(a, b) + 1, size - 1.0));
    };
    auto [left, right] = pixels(from.x, to.x, width);
    auto [top, bottom] = pixels(from.y, to.y, height);
    for (int y = top; y <= bottom; ++y)
      for (int x = left; x <= right; ++x) {
        double along = ((x - from.x) * dx + (y - from.y) * dy) /
                       std::max(dx * dx + dy * dy, 1e-9);
        along = std::clamp(along, 0.0, 1.0);
        double distance =
            std::hypot(from.x + along * dx - x, from.y + along * dy - y);
        if (distance < 1)
          darken(x, y, color, 1 - distance);
      }
  }

  void drawLabel(const Drawing::Label &label) {
    double advance = kGlyphAdvance * kGlyphStep;
    double left = label.place.x - static_cast<int>(label.anchor) * advance *
                                      label.text.size() / 2;
    for (char letter : label.text) {
      auto glyph = kGlyphs.find(static_cast<char>(std::toupper(letter)));
      std::string_view code = glyph == kGlyphs.end() ? "" : glyph->second;
      auto pointAt = [&](size_t i) {
        return Point{std::round(left) + (code[i] - '0') * kGlyphStep,
                     std::round(label.place.y) -
                         (code[i + 1] - '0') * kGlyphStep};
      };
      for (size_t i = 0; i + 3 < code.size(); i += code[i + 2] == ' ' ? 3 : 2)
        if (code[i + 2] != ' ')
          drawSegment(pointAt(i), pointAt(i + 2), kTextColor);
      left += advance;
    }
  }

private:
  size_t rowBytes() const { return 1 + 3 * width; }

  /// Where segments meet, the darker counts, so that joints do not show.
  void darken(int x, int y, uint32_t color, double cover) {
    for (int part = 0; part < 3; ++part) {
      auto shade = static_cast<uint8_t>(
          std::lerp(255.0, (color >> (16 - 8 * part)) & 0xFF, cover));
      char &byte = bytes[y * rowBytes() + 1 + 3 * x + part];
      byte = static_cast<char>(std::min(static_cast<uint8_t>(byte), shade));
    }
  }

  int width;
  int height;
  std::string bytes;
};

double toTenths(double pixels) { return std::round(10 * pixels) / 10; }

std::string bigEndian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

const Bytef *bytesOf(const std::string &text) {
  return reinterpret_cast<const Bytef *>(text.data());
}

std::string pngChunk(const std::string &name, const std::string &contents) {
  std::string body = name + contents;
  return bigEndian(contents.size()) + body +
         bigEndian(crc32(0, bytesOf(body), body.size()));
}

} // namespace

std::string toSvg(const Drawing &drawing) {
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
      "viewBox=\"0 0 {0} {1}\" font-family=\"sans-serif\" font-size=\"13\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n",
      drawing.width, drawing.height);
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

std::string toPng(const Drawing &drawing) {
  Raster raster(drawing.width, drawing.height);
  for (const auto &[points, color] : drawing.lines)
    for (size_t i = 1; i < points.size(); ++i)
      raster.drawSegment(points[i - 1], points[i], color);
  for (const auto &[points, color] : drawing.dots)
    for (Point point : points)
      raster.drawSegment(point, point, color);
  for (const Drawing::Label &label : drawing.labels)
    raster.drawLabel(label);

  uLongf size = compressBound(raster.data().size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef *>(packed.data()), &size,
               bytesOf(raster.data()), raster.data().size()) != Z_OK)
    detail::fail(ErrorCode::OutOfMemory, "cannot compress the plot");
  packed.resize(size);
  // Eight bits each of RGB, and no interlacing.
  std::string format{8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1A\n" +
         pngChunk("IHDR", bigEndian(drawing.width) + bigEndian(drawing.height) +
                              format) +
         pngChunk("IDAT", packed) + pngChunk("IEND", "");
}

} // namespace dspk::drawing
