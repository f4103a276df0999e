// Greedy k-means++ for a batch of problems. A round draws C candidates with probability
// proportional to each point's residual, the squared distance to its nearest seed, and takes the
// one that lowers the residuals' sum most. Tiles meet only through integer atomics, so no order
// changes a result. Each round has arrays of its own for those, which start as zeros.

dspk.import "../primitives/order_functions.mlir"
dspk.import "random_functions.mlir"
dspk.import "tile_functions.mlir"

// Of things with these weights, the least of these is drawn in proportion to it.
dspk.func @arrival(%weight, %uniform) = log(-log(%uniform)) - log(%weight)

// A candidate is stored as its row + 1 in the low 31 bits; zero is none.
dspk.func @candidate(%drawn, %problem, %c) = index(%drawn[%problem, %c] edge zero & 0x7FFFFFFF) - 1

// The origin stands for a row that does not exist.
dspk.func @square_to(%points: [%T, %W], %tile, %q, %x: [%N, %D], %row) =
    sum (%d < min(%D, %W floordiv 64)) (%points[%tile, 64 * %d + %q] - %x[%row, %d] edge zero) ** 2

// What each candidate would gain, in units of 2^-32 of `largest`, the greatest sum of a tile's
// residuals.
dspk.kernel @seed_gains(%x: in real[%N, %D], %points: in real[%T, 64 * %D], %tiles: in i32[%T, 3],
    %residuals: in real[%T, 64], %drawn: in i64[%P, %C], %largest: in bits[%P],
    %gains: inout i64[%P, %C]) {
  dspk.require (1 <= %N)
  dspk.inputs (1 <= %P <= %T) {
    @draw_tiles(%tiles, %P)
    dspk.draw %drawn from 0 to %N
    dspk.draw %residuals from 0 to %D
    dspk.loop %largest[%p] = @flip(key(1000.0))
  }
  dspk.parallel (%tile < %T, %group < %C ceildiv 8) {
    %saved = dspk.scratch real[8, 64]
    %problem = index(%tiles[%tile, 2])
    dspk.parallel %saved[%c, %q] {
      %row = clamp(@candidate(%drawn, %problem, 8 * %group + %c), 0, %N - 1)
      %drop = %residuals[%tile, %q] - @square_to(%points, %tile, %q, %x, %row)
      %saved[%c, %q] = %drop > 0 ? %drop : 0
    }
    dspk.parallel (%e < 8) {
      %share = (sum (%n < 64) %saved[%e, %n]) / from_key(@unflip(%largest[%problem]), real)
      dspk.accumulate add i64(%share * 2.0 ** 32), %gains[%problem, 8 * %group + %e]
          where (@candidate(%drawn, %problem, 8 * %group + %e) >= 0)
    }
  }
}

// Makes the best of `drawn` the seed of this round. Round -1 has no candidates, and starts
// the residuals: as the squared norms if `fromOrigin`, and else all alike, so that the first seed
// is any point.
dspk.kernel @take_seed(%x: in real[%N, %D], %points: in real[%T, 64 * %D], %tiles: in i32[%T, 3],
    %problems: in i32[%P, 3], %drawn: in i64[%P, %C], %gains: in i64[%P, %C],
    %residuals: inout real[%T, 64], %labels: inout i32[%T, 64], %seeds: inout i64[%P],
    %nextLargest: inout bits[%P], %round: index, %fromOrigin: index) {
  dspk.require (1 <= %N)
  dspk.inputs (1 <= %P <= %T, 1 <= %C, -1 <= %round <= 2, %fromOrigin <= 1) {
    @draw_batch(%tiles, %problems, 3)
    dspk.draw %drawn from 0 to %N
    dspk.draw %residuals from 0 to %D
  }
  dspk.parallel (%tile < %T) {
    %terms = dspk.scratch real[64]
    %first, %count, %problem = @row(%tiles, %tile)
    %firstTile, %size, %wanted = @row(%problems, %problem)
    %most, %winner = argmax (%c < %C) %gains[%problem, %c]
    %row = @candidate(%drawn, %problem, %winner)
    %hasSeed = %row >= 0 and %round < %wanted
    %seeds[%problem] where (%hasSeed, %tile == %firstTile) = %row
    %label, %starts = i32(%round), %round < 0
    %isAlike, %replaces = %round < 0 and %fromOrigin == 0, %round == 0 and %fromOrigin == 0
    dspk.parallel (%q < 64) {
      %square, %held = @square_to(%points, %tile, %q, %x, %row), %residuals[%tile, %q]
      %moves = %hasSeed and (%square < %held or %replaces)
      %kept = %moves or %starts ? (%isAlike ? 1 : %square) : %held
      %residual = %q < %count ? %kept : 0
      %residuals[%tile, %q] = %residual
      %labels[%tile, %q] where (%moves) = %label
      %terms[%q] = %residual
    }
    %total = sum (%n < 64) %terms[%n]
    if (%total > 0) {
      dspk.accumulate max @flip(key(%total)), %nextLargest[%problem]
    }
  }
}

// The candidates are distinct, being the first to arrive of one race. Its times are keys.
dspk.kernel @time_arrivals(%tiles: in i32[%T, 3], %problems: in i32[%P, 3],
    %residuals: in real[%T, 64], %times: out i32[%T, 64], %key: i64) {
  dspk.inputs (1 <= %P <= %T) {
    @draw_batch(%tiles, %problems, 1)
    dspk.draw %residuals from 0 to 1
  }
  dspk.parallel %times[%tile, %q] {
    %position = 64 * (%tile - %problems[%tiles[%tile, 2], 0]) + %q
    %times[%tile, %q] = key(f32(@arrival(%residuals[%tile, %q], @uniform(%key, 0, %position))))
  }
}

// The last to be drawn is found bit by bit. `drawn` starts as zeros.
dspk.kernel @draw_distinct(%tiles: in i32[%T, 3], %problems: in i32[%P, 3], %times: in i32[64 * %T],
    %drawn: inout i64[%P, %C]) {
  dspk.inputs (1 <= %P <= %T) { @draw_batch(%tiles, %problems, 1)  dspk.draw %times }
  dspk.parallel (%problem < %P) {
    %firstTile, %points, %seeds = @row(%problems, %problem)
    %first, %count, %wanted = index(%tiles[%firstTile, 0]), min(%points, 64 * %T), i32(%C)
    %time = (%i) -> u32(%times[64 * %firstTile + %i])
    %last, %bit = u32(0), u32(0x80000000)
    dspk.loop (%place < 32) {
      %trial = %last | %bit
      %earlier = sum (%i < %count) i32(%time(%i) < %trial)
      %last, %bit = %earlier < %wanted ? %trial : %last, %bit >> 1
    }
    %never = key(f32(inf))
    dspk.parallel (%j < %count) {
      %isDrawn = (%time(%j) <= %last) & (%time(%j) < %never)
      %c = index(exclusive_scan(add, i32(%isDrawn)))
      %drawn[%problem, %c] where (%isDrawn, %c < %C) = %first + %j + 1
    }
  }
}
