// A minimum spanning forest of mutual reachability, by Boruvka's algorithm.

#ifndef DSPK_LIB_CLUSTER_FOREST_H
#define DSPK_LIB_CLUSTER_FOREST_H

#include "lib/cluster/Route.h"
#include "lib/cluster/Sieve.h"

namespace dspk::cluster::detail {

/// Each point's nearest, as [K, N]. The edges to them spare a pass over all
/// pairs most of its scans. K is 0 for a tree, which needs none.
struct ShortLists {
  /// They have `count` entries and some more, unless that would be too many.
  ShortLists(Stream &stream, const Route &route, const PointSet &points,
             int64_t count);

  int64_t length() const { return squares.view().shape()[0]; }

  Array squares, names;
};

struct ForestOptions {
  /// The square of the heaviest edge that it may have.
  double most = INFINITY;
  bool prune = true;
  Progress progress;
};

/// Points are numbered in the order of the route's rows.
class Forest {
public:
  /// `core` has the squares of the core distances.
  Forest(Stream &stream, const Route &route, const PointSet &points,
         const ShortLists &lists, const Column &core,
         const ForestOptions &options);

  /// Joins components until no edge is left, and gives how many remain.
  int64_t grow();

  /// The root of each point's.
  const View &components() const { return component; }
  /// Each point that is not a root has an edge: its ends, as lower * 2^32 +
  /// higher, and its weight's square. A root has zeros.
  const View &ends() const { return edges; }
  const View &squares() const { return lengths; }

private:
  Array make(ElementType type) const { return zeros(stream, type, {rows}); }
  int64_t join(int64_t round);
  bool sift(const Tiles &queries, const View &active, std::string_view stage,
            const View &weights, const View &targets);
  void scan(std::string_view stage);
  void walk(std::string_view stage);

  Stream &stream;
  const Tree *tree;
  const Tiles &points;
  const ShortLists &lists;
  ForestOptions options;
  int64_t rows = points.source.shape()[0];
  ElementType real = points.source.type();
  View core;
  Column component = countUp(stream, rows), parent = countUp(stream, rows),
         target = countUp(stream, rows);
  Array bound = make(real), weight = make(real),
        isSettled = make(ElementType::U8);
  Array lightest = make(bitsOf(real)), chosen = make(ElementType::I64);
  Array edges = make(ElementType::I64), lengths = make(real);
  Array leastCores;
  /// Made when a scan first needs it, and not used again once it has given up.
  std::optional<Sieve> sieve;
  bool sifts = true;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_FOREST_H
