// Exact nearest neighbours. Distances go no further than a team's scratch.

dspk.import "../primitives/order_functions.mlir"
dspk.import "tile_functions.mlir"

// A tile's points are consecutive rows of `x`, or if `rows` is not empty, those that consecutive
// elements of it name. `firstBad` gets the least row of `x` that is not finite.
dspk.kernel @pack_points(%x: in real[%N, %D], %rows: in i64[%M], %tiles: in i32[%T, 3],
    %points: out real[%T, 64 * %D], %firstBad: inout i32[]) plain {
  dspk.inputs (%M == 0, 64 * %T <= %N) { @draw_tiles(%tiles, 1)  %x[%N floordiv 7, 0] = inf }
  dspk.inputs (%M == 64 * %T) { @draw_tiles(%tiles, 1)  dspk.draw %rows from 0 to %N - 1 }
  dspk.parallel (%tile < %T, %d < %D, %q < 64) {
    %first, %count, %problem = @row(%tiles, %tile)
    %row = %M > 0 ? index(%rows[%first + %q] edge zero) : %first + %q
    %value = %x[%row, %d] where (%q < %count)
    %points[%tile, 64 * %d + %q] = %value
    dspk.accumulate min %row, %firstBad[] where (not isfinite(%value))
  }
}

// The same for all the rows of `x`, as one problem.
dspk.kernel @pack_all(%x: in real[%N, %D], %points: out real[%N ceildiv 64, %D, 64],
    %firstBad: inout i32[]) fast rows(%x: 1) fast columns(%x: 0) {
  dspk.inputs { %x[%N floordiv 7, 0] = inf }
  dspk.parallel (%tile < %N ceildiv 64, %d < %D, %q < 64) {
    %value = %x[64 * %tile + %q, %d] edge zero
    %points[%tile, %d, %q] = %value
    if (not isfinite(%value)) { dspk.accumulate min 64 * %tile + %q, %firstBad[] }
  }
}

// Puts an entry into a sorted list if it beats `worst`, the last, and gives the new last. Indices
// come in rising order, so it passes no tie.
dspk.func @offer(%distances: [%S, %K, %Q], %indices, %slice, %slot, %worst, %distance, %index) {
  %beats = %distance < %worst
  if (%beats) {
    %moves = %beats
    dspk.loop (%passed < %K) while (%moves) {
      %rank = %K - 1 - %passed
      %above = %distances[%slice, %rank - 1, %slot] edge zero
      %aboveIndex = %indices[%slice, %rank - 1, %slot] edge zero
      %moves = %distance < %above
      %distances[%slice, %rank, %slot] = %moves ? %above : %distance
      %indices[%slice, %rank, %slot] = %moves ? %aboveIndex : %index
    }
    %worst = %distances[%slice, %K - 1, %slot]
  }
  dspk.yield %worst
}

// Each query's K nearest within each slice of `span` tiles of its problem's references, as squared
// distances and positions in the problem. `closest` is working space. A launch takes each slice's
// tiles from `begin` to `end`.
dspk.kernel @nearest(%queries: in real[%TQ, %W], %tiles: in i32[%TQ, 3],
    %references: in real[%TR, %W], %problems: in i32[%P, 3],
    %distances: inout real[%S, %K, 64 * %TQ], %indices: inout i32[%S, %K, 64 * %TQ],
    %closest: out real[%S, 64 * %TQ], %span: index, %begin: index, %end: index) {
  dspk.require (1 <= %K, 1 <= %span, 0 <= %begin)
  dspk.inputs (1 <= %P <= %TQ, %P <= %TR, %W mod 64 == 0, %begin == 0, 1 <= %end <= %span)
      unwritten (%closest) { @draw_tiles(%tiles, %P)  @draw_problems(%problems, %TR, 1) }
  dspk.parallel (%slice < %S, %tile < %TQ) {
    %squares = dspk.scratch real[64, 64]
    %firstTile, %total, %seeds = @row(%problems, %tiles[%tile, 2])
    dspk.parallel (%q < 64) where (%begin == 0) {
      dspk.loop (%rank < %K) {
        %distances[%slice, %rank, 64 * %tile + %q] = inf
        %indices[%slice, %rank, 64 * %tile + %q] = -1
      }
    }
    dspk.loop (%step < min(%end, %total ceildiv 64 - %slice * %span) - %begin) {
      %t = %slice * %span + %begin + %step
      %count = min(%total - 64 * %t, 64)
      @tile_distances(%queries, %tile, %references, %firstTile + %t, %count, %squares)
      // Most tiles offer a query nothing, which vectors can tell.
      dspk.parallel (%r < 64) {
        %least = real(inf)
        dspk.loop (%n < %count) { %least = @smaller(%squares[%n, %r], %least) }
        %closest[%slice, 64 * %tile + %r] = %least
      }
      dspk.parallel (%q < 64) {
        %slot = 64 * %tile + %q
        %worst = %distances[%slice, %K - 1, %slot]
        %helps = %closest[%slice, %slot] < %worst
        dspk.loop (%other < min(%count, 64 * %helps)) {
          %square, %position = %squares[%other, %q], i32(64 * %t + %other)
          %worst = @offer(%distances, %indices, %slice, %slot, %worst, %square, %position)
        }
      }
    }
  }
}

// Merges the lists of the later slices into those of the first.
dspk.kernel @merge_nearest(%distances: inout real[%S, %K, %Q],
    %indices: inout i32[%S, %K, %Q]) plain {
  dspk.parallel (%slot < %Q) {
    %worst = %distances[0, %K - 1, %slot]
    dspk.loop (%n < (%S - 1) * %K) {
      %slice, %rank = 1 + %n floordiv %K, %n mod %K
      %square, %position = %distances[%slice, %rank, %slot], %indices[%slice, %rank, %slot]
      %worst = @offer(%distances, %indices, 0, %slot, %worst, %square, %position)
    }
  }
}
