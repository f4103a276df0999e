#include "lib/commands/Png.h"

#include "lib/commands/Font.h"
#include "runtime/support/Diagnostics.h"

#include <png.h>

#include <algorithm>
#include <cmath>

namespace dspk::cli {
namespace {

using drawing::Drawing;
using drawing::Point;

constexpr uint32_t kTextColor = 0x202020;

/// Rows of RGB on white.
class Raster {
public:
  Raster(int width, int height)
      : width(width), height(height), bytes(3 * width * height, 0xFF) {}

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
    Lettering text = letter(label.text, drawing::kFontSize);
    int left = std::lround(label.place.x -
                           static_cast<int>(label.anchor) * text.width / 2.0);
    int baseline = std::lround(label.place.y);
    for (auto [x, y, cover] : text.pixels)
      darken(left + x, baseline + y, kTextColor, cover);
  }

  std::string encode() const {
    // The flag leaves out the filters, which suit photographs.
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(width),
                    .height = static_cast<png_uint_32>(height),
                    .format = PNG_FORMAT_RGB,
                    .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string file(size, '\0');
    if (!png_image_write_to_memory(&image, file.data(), &size,
                                   /*convert_to_8_bit=*/0, bytes.data(),
                                   /*row_stride=*/0, /*colormap=*/nullptr))
      detail::fail(ErrorCode::OutOfMemory, "cannot encode the plot: {}",
                   image.message);
    file.resize(size);
    return file;
  }

private:
  /// Where segments meet, the darker counts, so that joints do not show.
  void darken(int x, int y, uint32_t color, double cover) {
    if (x < 0 || x >= width || y < 0 || y >= height)
      return;
    for (int part = 0; part < 3; ++part) {
      auto shade = static_cast<uint8_t>(
          std::lerp(255.0, (color >> (16 - 8 * part)) & 0xFF, cover));
      uint8_t &byte = bytes[3 * (y * width + x) + part];
      byte = std::min(byte, shade);
    }
  }

  int width;
  int height;
  std::vector<uint8_t> bytes;
};

} // namespace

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
  return raster.encode();
}

} // namespace dspk::cli
