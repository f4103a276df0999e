// Greedy k-means++ for a batch of problems. A round draws C candidates with probability
// proportional to each point's residual, the squared distance to its nearest seed, and takes the
// one that lowers the residuals' sum most. Tiles meet only through integer atomics, so no order
// changes a result. Each round has arrays of its own for those, which start as zeros.

dspk.import "../primitives/order_functions.mlir"
dspk.import "tile_functions.mlir"

// In (0, 1), from the SplitMix64 finaliser of the key and two counters.
dspk.func @uniform(%key: i64, %a: index, %b: index) -> real {
  %z = u64(%key) + (u64(%a) << 32 | u64(%b)) * 0x9E3779B97F4A7C15
  %z = (%z ^ %z >> 30) * 0xBF58476D1CE4E5B9
  %z = (%z ^ %z >> 27) * 0x94D049BB133111EB
  // An odd number of 24 bits, which every float holds.
  dspk.yield real(i32((%z ^ %z >> 31) >> 40 | 1)) * 2.0 ** -24
}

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

// Makes the best of `drawn` the seed of this round, and draws the next round's first `draws`
// candidates: a tile by a race, and then a point within it. Round -1 has no candidates, and starts
// the residuals: as the squared norms if `fromOrigin`, and else all alike, so that the first seed
// is any point.
dspk.kernel @take_seed(%x: in real[%N, %D], %points: in real[%T, 64 * %D], %tiles: in i32[%T, 3],
    %problems: in i32[%P, 3], %drawn: in i64[%P, %C], %gains: in i64[%P, %C],
    %residuals: inout real[%T, 64], %labels: inout i32[%T, 64], %seeds: inout i64[%P],
    %nextDrawn: inout i64[%P, %C], %nextLargest: inout bits[%P], %round: index, %draws: index,
    %fromOrigin: index, %key: i64) {
  dspk.require (1 <= %N)
  dspk.inputs (1 <= %P <= %T, 1 <= %C, %draws <= %C, -1 <= %round <= 2, %fromOrigin <= 1) {
    @draw_batch(%tiles, %problems, 3)
    dspk.draw %drawn from 0 to %N
    dspk.draw %residuals from 0 to %D
  }
  dspk.parallel (%tile < %T) {
    %through = dspk.scratch real[64]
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
      %sum = scan(add, %residual)
      // Marks the points that cannot be drawn, whatever the sums' rounding.
      %through[%q] = %residual > 0 ? %sum : -%sum
    }
    %total = max (%q < 64) %through[%q]
    if (%total > 0) {
      dspk.accumulate max @flip(key(%total)), %nextLargest[%problem]
      dspk.parallel (%c < %draws) {
        %place = @uniform(%key, 2 * %c + 1, %tile - %firstTile) * %total
        %picked = min (%n < 64) (%through[%n] >= %place ? i32(%n) : 63)
        %rank = key(f32(-@arrival(%total, @uniform(%key, 2 * %c, %tile - %firstTile))))
        dspk.accumulate max i64(%rank) << 31 | %first + %picked + 1, %nextDrawn[%problem, %c]
      }
    }
  }
}

// Few points are better seeded by one team, in one launch, from the squares of all pairs.
dspk.kernel @pair_squares(%x: in real[%N, %D], %y: in real[%N, %D], %squares: out real[%N, %N]) {
  dspk.parallel %squares[%i, %j] = sum (%d < %D) (%x[%i, %d] - %y[%j, %d]) ** 2
}

// A seed is -1 once no point is left to draw.
dspk.kernel @seed_few(%squares: in real[%N, %N], %seeds: out i64[%K], %C: index, %key: i64) {
  dspk.require (1 <= %N <= 2048, 1 <= %C <= 16)
  dspk.inputs { dspk.draw %squares from 0 to 8 by 2 }
  dspk.parallel (%problem < 1) {
    %residuals, %through = dspk.scratch real[2048], dspk.scratch real[2048]
    %drawn, %parts = dspk.scratch i32[16], dspk.scratch real[16, 64]
    %count, %seed = min(%N, 2048), min(index(i32(@uniform(%key, 0, 0) * %N)), %N - 1)
    dspk.loop (%round < %K) {
      %seeds[%round] = %seed
      if (%seed >= 0) {
        dspk.parallel (%i < %count) {
          %residual = min(%squares[%seed, %i], %round == 0 ? inf : %residuals[%i])
          %residuals[%i], %through[%i] = %residual, scan(add, %residual)
        }
        // The first point whose sum reaches the place, or after rounding the next that has a share.
        dspk.parallel (%c < min(%C, 16)) {
          %place = @uniform(%key, %c, %round + 1) * %through[%count - 1]
          %at, %reach = i32(0), i32(1024)
          dspk.loop (%halving < 11) {
            %next = %at + %reach
            %at = %next < %count and %through[%next - 1] < %place ? %next : %at
            %reach = %reach >> 1
          }
          %isEmpty = %residuals[%at] <= 0
          dspk.loop (%skipped < %count) while (%isEmpty) {
            %at = %at + 1 < %count ? %at + 1 : 0
            %isEmpty = %residuals[%at] <= 0
          }
          %drawn[%c] = %isEmpty ? -1 : %at
        }
        dspk.parallel (%trial < min(%C, 16), %part < 64) {
          %row, %left = max(index(%drawn[%trial]), 0), 0.0
          dspk.loop (%n < (%count - %part) ceildiv 64) {
            %left += @smaller(%squares[%row, 64 * %n + %part], %residuals[64 * %n + %part])
          }
          %parts[%trial, %part] = %left
        }
        dspk.parallel (%c < min(%C, 16)) { %parts[%c, 0] = sum (%p < 64) %parts[%c, %p] }
        %least, %best = argmin (%e < min(%C, 16)) %parts[%e, 0]
        %seed = index(%drawn[%best])
      }
    }
  }
}

// Distinct candidates are drawn instead as the first to arrive of one race. Its times are keys.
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
