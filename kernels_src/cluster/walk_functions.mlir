// Walking the tree of tree.mlir, with a team for each query. The groups of all levels follow one
// another, from the leaves' up to the root's. `spans` has each level's first group and its nodes.

dspk.import "pool_functions.mlir"

// As in tile_functions.mlir, so that a pair has the same bits.
dspk.func @square_to(%query, %points: [%T, %W], %t, %i) {
  %square = 0.0
  dspk.loop (%d < %W floordiv 64) { %square += (%query(%d) - %points[%t, 64 * %d + %i]) ** 2 }
  dspk.yield %square
}

// Rounding is monotonic, so no point in the box has a lesser square.
dspk.func @square_to_box(%query, %lows: [%G, %D, 32], %highs, %group, %c) {
  %square = 0.0
  dspk.loop (%d < %D) {
    %nearest = @smaller(@larger(%query(%d), %lows[%group, %d, %c]), %highs[%group, %d, %c])
    %square += (%query(%d) - %nearest) ** 2
  }
  dspk.yield %square
}

// Visits the leaves that may hold an entry within the limit, which is a key, nearer children first.
//
//   bound(group, child, first)           a number, not negative, and a name that nothing in the
//                                        child precedes. `first` is the place of its first point.
//   visit(leaf, limit, lastName, state)  gives the last three anew. A negative limit ends the walk.
//
// It also gives a key that nothing it passed over is below.
dspk.func @walk(%spans: [%V, 2], %bound, %visit, %limit, %lastName, %state) {
  // A rank is a bound whose last bits are replaced by the child's number.
  %ranks, %bounds = dspk.scratch bits[5, 32], dspk.scratch bits[5, 32]
  %firstNames = dspk.scratch bits[5, 32]
  %level, %node, %after, %passed = %V - 2, index(0), bits(-1), @keyed(real(inf))
  dspk.loop (%move < 3 * index(%spans[0, 1]) + 8) while (%level <= %V - 2 and %limit >= 0) {
    %at = clamp(%level, 0, 4)
    if (%after < 0) {
      %group, %nodes = index(%spans[%at, 0]) + %node, index(%spans[%at, 1])
      dspk.parallel (%c < 32) {
        %value, %name = %bound(%group, %c, i32(32 * %node + %c) << i32(6 + 5 * %at))
        %key = @keyed(%value)
        %ranks[%at, %c] = 32 * %node + %c < %nodes ? %key & -32 | bits(%c) : highest(bits)
        %bounds[%at, %c], %firstNames[%at, %c] = %key, %name
      }
    }
    %next = min (%s < 32) (%ranks[%at, %s] > %after ? %ranks[%at, %s] : highest(bits))
    %child, %floor = index(%next & 31), %next & -32
    if (%floor > %limit) {
      %after = %level < %V - 2 ? %ranks[min(%at + 1, 4), %node & 31] : 0
      %level, %node, %passed = %level + 1, %node >> 5, min(%floor, %passed)
    } else if (not @is_within(%bounds[%at, %child], %firstNames[%at, %child], %limit, %lastName)) {
      %after, %passed = %next, min(%floor, %passed)
    } else if (%level > 0) {
      %level, %node, %after = %level - 1, 32 * %node + %child, -1
    } else {
      %limit, %lastName, %state = %visit(32 * %node + %child, %limit, %lastName, %state)
      %after = %next
    }
  }
  dspk.yield %limit, %lastName, %state, %passed
}

// For `dspk.inputs`: a tree of T <= 32 leaves in two groups, whose boxes hold all that is drawn.
dspk.func @draw_tree(%spans, %lows, %highs, %T) {
  %spans[0, 0], %spans[0, 1], %spans[1, 0], %spans[1, 1] = 0, %T, 1, 1
  dspk.draw %lows from 0 to 0
  dspk.draw %highs from 6 to 6
}
