#include "lib/cluster/PointSet.h"

#include "lists.dspk.h"

#include <cmath>

namespace dspk::cluster::detail {

static Array scaleToUnit(Stream &stream, std::string_view call,
                         std::string_view name, const View &x) {
  checkFinite(stream, call, name, x);
  Array units(stream, x.type(), {x.shape()[0], x.shape()[1] + 1});
  kernels::scaleToUnit(stream, x, units);
  return units;
}

PointSet::PointSet(Stream &stream, std::string_view call, std::string_view name,
                   const View &x, Metric metric, bool checks)
    : metric(metric),
      units(metric == Metric::Cosine ? scaleToUnit(stream, call, name, x)
                                     : Array()),
      tiles(stream, metric == Metric::Cosine ? units.view() : x,
            Layout(x.shape()[0])) {
  if (checks)
    tiles.checkFinite(stream, call, name);
}

PointSet::PointSet(Stream &stream, const PointSet &all, const View &rows)
    : metric(all.metric),
      tiles(stream, all.tiles.source, Layout(rows.shape()[0]), rows) {}

const Tree *PointSet::getTree(Stream &stream, bool builds) const {
  std::lock_guard lock(mutex);
  if (builds && !tree) {
    Tree built(stream, points());
    // Other streams may search it next.
    stream.synchronize();
    tree = std::move(built);
  }
  return tree ? &*tree : nullptr;
}

template <typename Real>
static double greatestSquare(double radius) {
  auto square = static_cast<Real>(
      std::min<double>(radius * radius, std::numeric_limits<Real>::max()));
  auto isWithin = [&](Real value) {
    return std::sqrt(double{value}) <= radius;
  };
  while (!isWithin(square))
    square = std::nextafter(square, Real{0});
  for (Real next; std::isfinite(next = std::nextafter(square, INFINITY)) &&
                  isWithin(next);)
    square = next;
  return square;
}

double limitOf(double radius, const PointSet &points) {
  if (points.metric == Metric::Cosine)
    // Opposite points may round to a little more than 2 apart.
    return radius >= 2 ? 8 : 2 * radius;
  return points.type() == ElementType::F32 ? greatestSquare<float>(radius)
                                           : greatestSquare<double>(radius);
}

} // namespace dspk::cluster::detail
