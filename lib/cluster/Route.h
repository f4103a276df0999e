// A search of some points among others: through a tree where that pays, and
// otherwise over all pairs. Both give the same neighbours.

#ifndef DSPK_LIB_CLUSTER_ROUTE_H
#define DSPK_LIB_CLUSTER_ROUTE_H

#include "dspk/Kernel.h"
#include "lib/cluster/Pairs.h"
#include "lib/cluster/Search.h"

namespace dspk::cluster::detail {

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
  /// Those references, in no order. One that is the query is left out.
  Neighborhoods findWithin(double limit) const;

  /// The I32 rows of the queries, in the order in which they are searched.
  const View &rows() const { return order; }

private:
  /// Unsorted lists of keys and names, and their greatest values.
  struct Selected {
    Selected(Stream &stream, ElementType real, int64_t queries, int64_t count);
    Array keys, names, limits;
  };
  using TakeSelected = std::function<void(int64_t first, const Selected &)>;
  /// As walk_nearest of walks.mlir takes them.
  struct WalkOptions {
    int64_t step = 1;
    bool wantsLists = true;
    int64_t mostLeaves = INT32_MAX / 2;
  };

  bool treePays(const Tree &tree, int64_t count) const;
  Array walk(const Tree &tree, const Points &from, const Selected &selected,
             const WalkOptions &options) const;
  void select(int64_t count, bool wantsLists, const TakeSelected &take) const;
  bool prefersLists(int64_t count) const;
  void forEachBatch(int64_t count,
                    const std::function<void(int64_t, const Points &)> &) const;
  void forEachStrip(const std::function<void(const Strip &)> &take) const;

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

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_ROUTE_H
