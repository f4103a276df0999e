// A pair of axes in a drawing, and what is plotted on them.

#ifndef DSPK_LIB_DRAWING_PANEL_H
#define DSPK_LIB_DRAWING_PANEL_H

#include "lib/drawing/Drawing.h"

namespace dspk::drawing {

struct Interval {
  double low;
  double high;

  double fractionAt(double value) const;
  /// About five, at multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> ticks() const;
};

/// In pixels.
struct Box {
  double left;
  double top;
  double width;
  double height;
};

/// Values beyond its intervals are drawn at the edge. Labels lie around `box`.
class Panel {
public:
  Panel(Drawing &drawing, Box box, Interval x, Interval y)
      : drawing(drawing), box(box), x(x), y(y) {}

  void markX(double value, std::string text);
  void markY(double value, std::string text);
  void addFrame(std::string title, std::string xName);
  /// NaN leaves a gap.
  void addCurve(const std::vector<Point> &values, uint32_t color);
  void addDots(std::vector<Point> values, uint32_t color);

private:
  Point toPixels(Point value) const;

  Drawing &drawing;
  Box box;
  Interval x;
  Interval y;
};

} // namespace dspk::drawing

#endif // DSPK_LIB_DRAWING_PANEL_H
