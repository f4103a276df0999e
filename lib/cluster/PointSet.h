// Points that are ready to be searched, or to search among others.

#ifndef DSPK_LIB_CLUSTER_POINTSET_H
#define DSPK_LIB_CLUSTER_POINTSET_H

#include "lib/cluster/Tree.h"

#include <mutex>

namespace dspk::cluster::detail {

/// Points, as a metric measures them.
class PointSet {
public:
  /// If it `checks`, it waits for the stream, to reject what is not finite in
  /// the argument `name` of `call`.
  PointSet(Stream &stream, std::string_view call, std::string_view name,
           const View &x, Metric metric = Metric::Euclidean,
           bool checks = true);
  /// Some rows of another, whose source must still live.
  PointSet(Stream &stream, const PointSet &all, const View &rows);

  Points points() const { return tiles.pointsOf(0); }
  int64_t count() const { return tiles.batch.front().points; }
  ElementType type() const { return tiles.source.type(); }

  /// Null until someone has asked for it to be built.
  const Tree *getTree(Stream &stream, bool builds) const;

  const Metric metric;

private:
  /// The source of the tiles, for the cosine.
  Array units;
  mutable std::mutex mutex;
  mutable std::optional<Tree> tree;

public:
  const Tiles tiles;
};

/// The greatest square, in the points' type, of a pair within `radius`.
double limitOf(double radius, const PointSet &points);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_POINTSET_H
