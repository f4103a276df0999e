// A search of some points among others: through a tree where that pays, and
// otherwise over all pairs. Both give the same neighbours.

#ifndef DSPK_LIB_CLUSTER_ROUTE_H
#define DSPK_LIB_CLUSTER_ROUTE_H

#include "dspk/Kernel.h"
#include "lib/cluster/Search.h"
#include "lib/cluster/Tree.h"

#include <mutex>

namespace dspk::cluster::detail {

/// Checked points, as a metric measures them.
class PointSet {
public:
  /// It waits for the
  /// stream, to reject what is not finite in the argument `name` of `call`.
  PointSet(Stream &stream, std::string_view call, std::string_view name,
           const View &x, Metric metric = Metric::Euclidean);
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

/// The neighbours of the queries that `rows` names, by value and then by name.
struct Found {
  /// [B] of I32.
  View rows;
  /// [B, K]: squares or negated products, and I32.
  View values, names;
};

class Route {
public:
  /// A query is expected to have about `count` neighbours. `queries` may be the
  /// references. Both must outlive this.
  Route(Stream &stream, const PointSet &references, const PointSet &queries,
        int64_t count, Progress progress);

  /// Null if the search takes all pairs.
  const Tree *tree() const { return chosen; }

  /// Gives `take` the nearest `count` of each query, in batches.
  void findNearest(int64_t count,
                   const std::function<void(const Found &)> &take) const;
  /// The square of each query's distance to the last of those, in the order of
  /// rows().
  void findLimits(int64_t count, const View &limits) const;

  /// Folds the terms of the references within `limit`, a square, into each
  /// query's total, by a kernel made from fold_within of radius.mlir. It may
  /// stop once that is `enough`.
  void foldWithin(const Kernel &kernel, double limit, const View &terms,
                  const View &totals, double enough) const;
  /// Writes those references from each query's place in `next`. A reference
  /// that is the query is left out.
  void listWithin(double limit, const View &next, const View &distances,
                  const View &indices) const;

  /// The I32 rows of the queries, in the order in which they are searched.
  const View &rows() const { return order; }

private:
  /// Unsorted lists of keys and names, and their greatest values.
  struct Selected {
    Selected(Stream &stream, ElementType real, int64_t queries, int64_t count);
    Array keys, names, limits;
  };
  using TakeSelected = std::function<void(int64_t first, const Selected &)>;
  /// A part of the queries and one of the references, for a kernel of
  /// radius.mlir.
  struct Block {
    int64_t firstQuery, firstReference;
    Points queries, references;
    /// Empty for a tree.
    View pairs;
  };
  using TakeBlock = std::function<void(const Block &)>;

  bool treePays(const Tree &tree, int64_t count) const;
  Array walk(const Tree &tree, const Points &from, int64_t step,
             bool wantsLists, const Selected &selected) const;
  void select(int64_t count, bool wantsLists, const TakeSelected &take) const;
  bool prefersLists(int64_t count) const;
  void forEachBatch(int64_t count,
                    const std::function<void(int64_t, const Points &)> &) const;
  void measure(int64_t first, const Points &batch, int64_t count,
               const TakeBlock &take) const;
  void forEachBlock(const TakeBlock &take) const;

  Stream &stream;
  const PointSet &references, &queries;
  Progress progress;
  const Tree *chosen = nullptr;
  /// The queries, in the order of rows().
  Points ordered;
  View order;
  std::optional<CurveOrder> sorted;
  std::optional<Column> unsorted;
};

/// The elements of a vector at some I32 places.
Array gatherAt(Stream &stream, const View &values, const View &places);

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_ROUTE_H
