// A picture of lines, dots and labels, and its SVG.

#ifndef DSPK_LIB_DRAWING_DRAWING_H
#define DSPK_LIB_DRAWING_DRAWING_H

#include <cstdint>
#include <string>
#include <vector>

namespace dspk::drawing {

/// For telling groups apart, as 0xRRGGBB.
inline constexpr uint32_t kPalette[] = {0x1F5FBF, 0xE07000, 0x209040, 0xD02030,
                                        0x8040B0, 0x805030, 0xE060B0, 0x00A0B0,
                                        0x909000, 0x202020};

/// In pixels.
inline constexpr int kFontSize = 13;

/// In pixels from the top left corner.
struct Point {
  double x;
  double y;
};

struct Drawing {
  struct Line {
    std::vector<Point> points;
    /// 0xRRGGBB.
    uint32_t color;
  };

  enum class Anchor { Start, Middle, End };
  struct Label {
    /// On the baseline.
    Point place;
    /// ASCII, without markup.
    std::string text;
    Anchor anchor = Anchor::Start;
  };

  int width;
  int height;
  std::vector<Line> lines;
  std::vector<Label> labels;
  /// A dot at each of their points, over the lines.
  std::vector<Line> dots;
};

std::string toSvg(const Drawing &drawing);

} // namespace dspk::drawing

#endif // DSPK_LIB_DRAWING_DRAWING_H
