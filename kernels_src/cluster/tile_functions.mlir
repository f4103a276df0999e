// Points lie in tiles of 64: coordinate d of a tile's point q is at 64 d + q, and a point's slot is
// 64 tile + q. A batch of problems has two tables. A row of `tiles` is (first row, points,
// problem), and one of `problems` is (first tile, points, seeds).

dspk.func @row(%table, %r) = index(%table[%r, 0]), index(%table[%r, 1]), index(%table[%r, 2])

// The squared distances from the first `count` points of one tile to all of another. Differences
// keep their digits under any common offset. They are added in order, so a pair gets the same bits
// either way round and in every kernel. In f64, `squares` takes all of a Vulkan team's scratch.
dspk.func @tile_distances(%queries: [%TQ, %W], %queryTile, %references, %tile, %count, %squares) {
  dspk.parallel (%j < min(%count, 64), %i < 64) {
    %square = 0.0
    dspk.loop (%d < %W floordiv 64) {
      %square += (%queries[%queryTile, 64 * %d + %i] - %references[%tile, 64 * %d + %j]) ** 2
    }
    %squares[%j, %i] = %square
  }
}

// What a search reports of a pair, in the order of Metric in dspk/Neighbors.h. For the cosine,
// points have length 1.
dspk.func @distance(%measure, %metric) =
    %metric == 0 ? sqrt(%measure) : %metric == 1 ? min(0.5 * %measure, 2) : %measure

// For `dspk.inputs`: the tables of P problems that share T tiles, with P <= T. Tile t starts at row
// 64 t, and a problem's last is partly filled.
dspk.func @draw_tiles(%tiles: inout i32[%T, 3], %P: index) {
  dspk.loop (%t < %T) {
    %p = (%t * %P + %P - 1) floordiv %T
    %count = %t + 1 < (%p + 1) * %T floordiv %P ? 64 : 1 + (37 * %p + 11) mod 64
    %tiles[%t, 0], %tiles[%t, 1], %tiles[%t, 2] = 64 * %t, %count, %p
  }
}

dspk.func @draw_problems(%problems: inout i32[%P, 3], %T: index, %seeds: index) {
  dspk.loop (%p < %P) {
    %first = %p * %T floordiv %P
    %points = 64 * ((%p + 1) * %T floordiv %P - %first - 1) + 1 + (37 * %p + 11) mod 64
    %problems[%p, 0], %problems[%p, 1] = %first, %points
    dspk.draw %problems[%p, 2] from 1 to %seeds
  }
}

dspk.func @draw_batch(%tiles: [%T, 3], %problems: [%P, 3], %seeds) {
  @draw_tiles(%tiles, %P)
  @draw_problems(%problems, %T, %seeds)
}
