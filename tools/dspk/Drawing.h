// A picture of lines and labels, and its image files.

#ifndef DSPK_TOOLS_DSPK_DRAWING_H
#define DSPK_TOOLS_DSPK_DRAWING_H

#include <cstdint>
#include <string>
#include <vector>

namespace dspk::cli {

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
    /// Letters, digits, spaces and ".,-+/()".
    std::string text;
    Anchor anchor = Anchor::Start;
  };

  int width;
  int height;
  std::vector<Line> lines;
  std::vector<Label> labels;
};

std::string toSvg(const Drawing &drawing);
std::string toPng(const Drawing &drawing);

} // namespace dspk::cli

#endif // DSPK_TOOLS_DSPK_DRAWING_H
