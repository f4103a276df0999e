// The tree of boxes that kernels_src/cluster/tree.mlir builds.

#ifndef DSPK_LIB_CLUSTER_TREE_H
#define DSPK_LIB_CLUSTER_TREE_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

/// The children of a node, as the kernels have them.
inline constexpr int64_t kFanOut = 32;

/// A vector whose memory goes on to the end of a tile.
class Column {
public:
  Column(Stream &stream, ElementType type, int64_t count)
      : storage(stream, type, {ceilDiv(count, kTile), 1, kTile}),
        elements(storage.view()
                     .reshape({storage.view().elementCount()})
                     .slice(0, 0, count)) {}

  const View &view() const { return elements; }
  operator const View &() const { return elements; }
  /// [T, 1, 64]
  const View &tiles() const { return storage; }

private:
  Array storage;
  View elements;
};

/// 0, 1, 2 and so on, as I32.
Column countUp(Stream &stream, int64_t count);
Array filled(Stream &stream, int64_t count, int32_t value);

/// Points in their order along a Hilbert curve, so that a tile's lie together.
class CurveOrder {
public:
  /// It waits for the stream.
  CurveOrder(Stream &stream, const Points &given);

  Points points() const { return {tiles, names.view().shape()[0]}; }

  Array tiles;
  /// Where each point was.
  Column names;
};

/// The least and greatest of C values within each node, as [groups, C, 32].
struct Bounds {
  Array lows, highs;
};

class Tree {
public:
  /// The curve's keys have a bit or more for each coordinate.
  static constexpr int64_t kMostDimensions = 30;

  Tree(Stream &stream, const Points &points);

  /// Of a value for each point, in the tree's order.
  Bounds enclose(Stream &stream, const Column &values) const;

  CurveOrder leaves;
  /// As walk_functions.mlir describes it.
  Array spans;
  Bounds boxes;
  /// [groups, 1, 32]: the least name in each node.
  Array firstNames;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_TREE_H
