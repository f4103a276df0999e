// The points within a radius of each query. A search walks a tree, unless `spans` is empty; then it
// reads the rows of `pairs`, which are squares. It continues from what earlier launches found.

dspk.import "tile_functions.mlir"
dspk.import "walk_functions.mlir"

// Calls visit(tile, square of its point, state), which gives the new state and whether to go on.
dspk.func @each_tile(%q, %queries, %points: [%T, %W], %spans: [%V, 2], %lows, %highs, %pairs,
    %limit, %visit, %state) {
  %squares = dspk.scratch real[64]
  %query = (%d) -> %queries[%q >> 6, 64 * %d + (%q & 63)]
  %take = (%tile, %squareOf, %state) -> {
    dspk.parallel (%i < 64) { %squares[%i] = %squareOf(%i) }
    dspk.yield %visit(%tile, %squares, %state)
  }
  if (%V == 0) {
    %goesOn = true
    dspk.loop (%t < %T) while (%goesOn) {
      %state, %goesOn = %take(%t, (%i) -> %pairs[%q, 64 * %t + %i], %state)
    }
  } else {
    %reach, %lastName, %state, %passed = @walk(%spans,
        (%group, %c, %first) -> (@square_to_box(%query, %lows, %highs, %group, %c), 0),
        (%leaf, %limit, %lastName, %state) -> {
      %state, %goesOn = %take(%leaf, (%i) -> @square_to(%query, %points, %leaf, %i), %state)
      dspk.yield %goesOn ? %limit : -1, %lastName, %state
    }, @keyed(%limit), bits(0), %state)
  }
  dspk.yield %state
}

// Folds the `terms` of the points into the query's total, at its row, until that is `enough`.
dspk.kernel @fold_within<fold, value>(%queries: in real[%Q ceildiv 64, 64 * %D],
    %points: in real[%N ceildiv 64, 64 * %D], %spans: in i32[%V, 2], %lows: in real[%G, %D, 32],
    %highs: in real[%G, %D, 32], %pairs: in real[%P, %M], %terms: in value[%N],
    %rows: in i32[%Q], %totals: inout value[%R],
    %limit: real = 9.0, %enough: value = 1000) {
  dspk.require (%V <= 6)
  dspk.inputs (%V == 0, %P == %Q, %M == 64 * (%N ceildiv 64), %R == %Q) {
    dspk.draw %rows from 0 to %R - 1 distinct
  }
  dspk.inputs (%V == 2, %G == 2, %N <= 2048, %R == %Q) {
    dspk.draw %rows from 0 to %R - 1 distinct
    dspk.draw %queries, %points, %terms from 0 to 6 by 2
    @draw_tree(%spans, %lows, %highs, %N ceildiv 64)
  }
  dspk.parallel (%q < %Q) {
    %totals[%rows[%q]] = @each_tile(%q, %queries, %points, %spans, %lows, %highs, %pairs, %limit,
        (%tile, %squares, %total) -> {
      %more = reduce fold (%o < min(%N - 64 * %tile, 64))
          value(%squares[%o] <= %limit ? %terms[64 * %tile + %o] : identity(fold, value))
      %total = fold(%total, value(%more))
      dspk.yield %total, %total < %enough
    }, %totals[%rows[%q]])
  }
}
dspk.kernel @count_within = @fold_within<fold = add, value = i32>
dspk.kernel @weigh_within = @fold_within<fold = add, value = real>
dspk.kernel @greatest_within = @fold_within<fold = max, value = i32>

// Writes the points' distances and names from the query's place in `next`, which it advances. With
// `skipsOwn`, it leaves out the point that the query's row names.
dspk.kernel @list_within(%queries: in real[%Q ceildiv 64, 64 * %D],
    %points: in real[%N ceildiv 64, 64 * %D], %spans: in i32[%V, 2], %lows: in real[%G, %D, 32],
    %highs: in real[%G, %D, 32], %pairs: in real[%P, %M], %pointNames: in i32[%N],
    %rows: in i32[%Q], %next: inout i64[%R], %distances: inout real[%E], %names: inout i64[%E],
    %skipsOwn: index, %metric: index, %limit: real = 0.5) {
  dspk.require (%V <= 6)
  dspk.inputs (%V == 0, %P == %Q, %M == 64 * (%N ceildiv 64), %R == %Q, %E == %Q * %N) {
    dspk.draw %pairs from 0 to 1
    dspk.draw %rows from 0 to %R - 1 distinct
    dspk.loop %next[%n] = %n * %N
  }
  dspk.inputs (%V == 2, %G == 2, %N <= 2048, %R == %Q, %E == %Q * %N) {
    dspk.draw %queries, %points from 0 to 6 by 2
    dspk.draw %rows from 0 to %R - 1 distinct
    dspk.loop %next[%n] = %n * %N
    @draw_tree(%spans, %lows, %highs, %N ceildiv 64)
  }
  dspk.parallel (%q < %Q) {
    %row = %rows[%q]
    %next[%row] = @each_tile(%q, %queries, %points, %spans, %lows, %highs, %pairs, %limit,
        (%tile, %squares, %place) -> {
      %count = min(%N - 64 * %tile, 64)
      %counts = (%at) ->
          (%squares[%at] <= %limit and (%pointNames[64 * %tile + %at] != %row or %skipsOwn == 0))
      %found = sum (%o < %count) i32(%counts(%o))
      dspk.parallel (%entry < (%found > 0 ? %count : 0)) {
        %keeps = %counts(%entry)
        %to = index(%place) + exclusive_scan(add, i32(%keeps))
        %distances[%to] edge drop where (%keeps) = @distance(%squares[%entry], %metric)
        %names[%to] edge drop where (%keeps) = %pointNames[64 * %tile + %entry]
      }
      dspk.yield %place + %found, true
    }, %next[%row])
  }
}
