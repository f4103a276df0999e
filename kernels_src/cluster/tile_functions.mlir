// Points lie in tiles of 64: coordinate d of a tile's point q is at 64 d + q,
// and a point's slot is 64 tile + q. A batch of problems has two tables. A row
// of `tiles` is (first row, points, problem), and one of `problems` is (first
// tile, points, seeds).

dspk.func @entry(%table: in i32[%N, 3], %row: index, %column: index) -> index {
  %stored = dspk.load %table[%row, %column]
  %number = dspk.cast %stored to index
  dspk.yield %number
}

dspk.func @lookup(%table: in i32[%N], %row: index) -> index {
  %stored = dspk.load %table[%row]
  %number = dspk.cast %stored to index
  dspk.yield %number
}

// The squared distances from the first `count` points of one tile to all of
// another. Differences keep their digits under any common offset. They are added
// in order, so a pair gets the same bits either way round and in every kernel.
// In f64, `squares` takes all the scratch that Vulkan gives a team.
dspk.func @tile_distances(%queries: in real[%TQ, %W], %queryTile: index,
                          %references: in real[%TR, %W], %tile: index,
                          %count: index, %squares: inout real[64, 64]) {
  %zero = arith.constant 0.0 : !dspk.real
  dspk.parallel (%j < min(%count, 64), %i < 64) {
    %square = dspk.loop (%d < %W floordiv 64) carry (%sum = %zero) {
      %a = dspk.load %queries[%queryTile, 64 * %d + %i]
      %b = dspk.load %references[%tile, 64 * %d + %j]
      %gap = arith.subf %a, %b : !dspk.real
      %term = arith.mulf %gap, %gap : !dspk.real
      %next = arith.addf %sum, %term : !dspk.real
      dspk.yield %next
    }
    dspk.store %square, %squares[%j, %i]
  }
}

// For `dspk.inputs`: the tables of P problems that share T tiles, with P <= T.
// Tile t starts at row 64 t, and a problem's last is partly filled.
dspk.func @draw_tiles(%tiles: inout i32[%T, 3], %P: index) {
  dspk.loop (%t < %T) {
    %p = dspk.index (%t * %P + %P - 1) floordiv %T
    %goesOn = dspk.test (%t + 1 < (%p + 1) * %T floordiv %P)
    %count = dspk.index max(64 * %goesOn, 1 + (37 * %p + 11) mod 64)
    dspk.draw %tiles[%t, 0] from 64 * %t to 64 * %t
    dspk.draw %tiles[%t, 1] from %count to %count
    dspk.draw %tiles[%t, 2] from %p to %p
  }
}

dspk.func @draw_problems(%problems: inout i32[%P, 3], %T: index, %seeds: index) {
  dspk.loop (%p < %P) {
    %first = dspk.index %p * %T floordiv %P
    %whole = dspk.index (%p + 1) * %T floordiv %P - %first - 1
    %points = dspk.index 64 * %whole + 1 + (37 * %p + 11) mod 64
    dspk.draw %problems[%p, 0] from %first to %first
    dspk.draw %problems[%p, 1] from %points to %points
    dspk.draw %problems[%p, 2] from 1 to %seeds
  }
}
