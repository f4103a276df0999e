// Exact nearest neighbours. Distances go no further than a team's scratch.

dspk.import "tile_functions.mlir"

// A tile's points are consecutive rows of `x`, or if `rows` is not empty, those
// that consecutive elements of it name. `firstBad` gets the least row of
// `x` that is not finite.
dspk.kernel @pack_points(%x: in real[%N, %D], %rows: in i64[%M],
                         %tiles: in i32[%T, 3], %points: out real[%T, 64 * %D],
                         %firstBad: inout i32[]) plain {
  dspk.inputs (%M == 0, 64 * %T <= %N) {
    dspk.call @draw_tiles(%tiles, 1)
    %infinity = dspk.limit max : real
    dspk.store %infinity, %x[%N floordiv 7, 0]
  }
  dspk.inputs (%M == 64 * %T) {
    dspk.call @draw_tiles(%tiles, 1)
    dspk.draw %rows from 0 to %N - 1
  }
  dspk.parallel (%tile < %T, %d < %D, %q < 64) {
    %first = dspk.call @entry(%tiles, %tile, 0) -> index
    %count = dspk.call @entry(%tiles, %tile, 1) -> index
    %stored = dspk.load %rows[%first + %q] edge zero
    %named = dspk.cast %stored to index
    %own = dspk.index %first + %q
    %isListed = dspk.test (%M > 0)
    %row = arith.select %isListed, %named, %own : index
    %value = dspk.load %x[%row, %d] where (%q < %count)
    dspk.store %value, %points[%tile, 64 * %d + %q]

    %size = math.absf %value : !dspk.real
    %infinity = dspk.limit max : real
    %isFinite = dspk.compare lt %size, %infinity
    %bad = dspk.cast %row to i32
    dspk.accumulate min %bad, %firstBad[] where (%isFinite == 0)
  }
}

dspk.func @clear(%distances: inout real[%S, %K, %Q], %indices: inout i32[%S, %K, %Q],
                 %slice: index, %slot: index) {
  %infinity = dspk.limit max : real
  %none = arith.constant -1 : i32
  dspk.loop (%rank < %K) {
    dspk.store %infinity, %distances[%slice, %rank, %slot]
    dspk.store %none, %indices[%slice, %rank, %slot]
  }
}

// Puts an entry into a sorted list if it beats `worst`, the last, and gives the
// new last. Indices come in rising order, so it passes no tie.
dspk.func @offer(%distances: inout real[%S, %K, %Q], %indices: inout i32[%S, %K, %Q],
                 %slice: index, %slot: index, %worst: real, %distance: real,
                 %index: i32) -> real {
  %beats = dspk.compare lt %distance, %worst
  %last = scf.if %beats -> !dspk.real {
    %stopped = dspk.loop (%passed < %K) carry (%moves = %beats) while (%moves) {
      %rank = dspk.index %K - 1 - %passed
      %above = dspk.load %distances[%slice, %rank - 1, %slot] edge zero
      %aboveIndex = dspk.load %indices[%slice, %rank - 1, %slot] edge zero
      %passes = dspk.compare lt %distance, %above
      %kept = arith.select %passes, %above, %distance : !dspk.real
      %keptIndex = arith.select %passes, %aboveIndex, %index : i32
      dspk.store %kept, %distances[%slice, %rank, %slot]
      dspk.store %keptIndex, %indices[%slice, %rank, %slot]
      dspk.yield %passes
    }
    %now = dspk.load %distances[%slice, %K - 1, %slot]
    scf.yield %now : !dspk.real
  } else {
    scf.yield %worst : !dspk.real
  }
  dspk.yield %last
}

// Each query's K nearest within each slice of `span` tiles of its problem's
// references, as squared distances and positions in the problem. `closest` is
// working space. A launch takes each slice's tiles from `begin` to `end`.
dspk.kernel @nearest(%queries: in real[%TQ, %W], %tiles: in i32[%TQ, 3],
                     %references: in real[%TR, %W], %problems: in i32[%P, 3],
                     %distances: inout real[%S, %K, 64 * %TQ],
                     %indices: inout i32[%S, %K, 64 * %TQ],
                     %closest: out real[%S, 64 * %TQ], %span: index,
                     %begin: index, %end: index) {
  dspk.require (1 <= %K, 1 <= %span, 0 <= %begin)
  dspk.inputs (1 <= %P, %P <= %TQ, %P <= %TR, %W mod 64 == 0, %begin == 0,
               1 <= %end, %end <= %span) unwritten (%closest) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%problems, %TR, 1)
  }
  dspk.parallel (%slice < %S, %tile < %TQ) {
    %squares = dspk.scratch real[64, 64]
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %firstTile = dspk.call @entry(%problems, %problem, 0) -> index
    %total = dspk.call @entry(%problems, %problem, 1) -> index
    dspk.parallel (%q < 64) where (%begin == 0) {
      dspk.call @clear(%distances, %indices, %slice, 64 * %tile + %q)
    }
    dspk.loop (%step < min(%end, %total ceildiv 64 - %slice * %span) - %begin) {
      %t = dspk.index %slice * %span + %begin + %step
      %count = dspk.index min(%total - 64 * %t, 64)
      dspk.call @tile_distances(%queries, %tile, %references, %firstTile + %t,
                                %count, %squares)
      // Most tiles offer a query nothing, which vectors can tell.
      dspk.parallel (%r < 64) {
        %infinity = dspk.limit max : real
        %least = dspk.loop (%n < %count) carry (%held = %infinity) {
          %square = dspk.load %squares[%n, %r]
          %isLess = dspk.compare lt %square, %held
          %next = arith.select %isLess, %square, %held : !dspk.real
          dspk.yield %next
        }
        dspk.store %least, %closest[%slice, 64 * %tile + %r]
      }
      dspk.parallel (%q < 64) {
        %slot = dspk.index 64 * %tile + %q
        %before = dspk.load %distances[%slice, %K - 1, %slot]
        %least = dspk.load %closest[%slice, %slot]
        %helps = dspk.compare lt %least, %before
        %after = dspk.loop (%other < min(%count, 64 * %helps))
            carry (%worst = %before) {
          %square = dspk.load %squares[%other, %q]
          %position = dspk.index 64 * %t + %other
          %index = dspk.cast %position to i32
          %last = dspk.call @offer(%distances, %indices, %slice, %slot, %worst,
                                   %square, %index) -> real
          dspk.yield %last
        }
      }
    }
  }
}

// Merges the lists of the later slices into those of the first.
dspk.kernel @merge_nearest(%distances: inout real[%S, %K, %Q],
                           %indices: inout i32[%S, %K, %Q]) plain {
  dspk.parallel (%slot < %Q) {
    %before = dspk.load %distances[0, %K - 1, %slot]
    %after = dspk.loop (%n < (%S - 1) * %K) carry (%worst = %before) {
      %square = dspk.load %distances[1 + %n floordiv %K, %n mod %K, %slot]
      %index = dspk.load %indices[1 + %n floordiv %K, %n mod %K, %slot]
      %last = dspk.call @offer(%distances, %indices, 0, %slot, %worst, %square,
                               %index) -> real
      dspk.yield %last
    }
  }
}

// From the lists to a row for each query. Lists that are longer than the rows
// hold the query itself, which is left out. `isFar` becomes 1 if a distance
// overflowed, so that a list is not full.
dspk.kernel @report_nearest(%squares: in real[%L, %slots], %found: in i32[%L, %slots],
                            %distances: out real[%Q, %K], %indices: out i64[%Q, %K],
                            %isFar: inout i32[]) plain {
  dspk.inputs (%K <= %L, %L <= %K + 1, %Q <= %slots) {
    dspk.draw %squares from 0 to 6 by 2
    dspk.draw %found from -1 to %Q - 1
  }
  dspk.parallel (%q < %Q, %rank < %K) {
    // Only its copies of lower index come before a query.
    %zero = arith.constant 0.0 : !dspk.real
    %near = dspk.load %squares[%rank, %q]
    %isCopy = dspk.compare eq %near, %zero
    %other = dspk.load %found[%rank, %q]
    %row = dspk.cast %other to index
    %precedes = dspk.test (%isCopy == 1, %row < %q)
    %from = dspk.index %rank + min(%L - %K, 1 - %precedes)

    %square = dspk.load %squares[%from, %q]
    %distance = math.sqrt %square : !dspk.real
    dspk.store %distance, %distances[%q, %rank]
    %index = dspk.load %found[%from, %q]
    %wide = dspk.cast %index to i64
    dspk.store %wide, %indices[%q, %rank]
    %position = dspk.cast %index to index
    %one = arith.constant 1 : i32
    dspk.accumulate max %one, %isFar[] where (%position < 0)
  }
}
