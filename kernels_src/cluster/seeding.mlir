// Greedy k-means++ for a batch of problems. A round draws C candidates with
// probability proportional to each point's residual, the squared distance to its
// nearest seed, and takes the one that lowers the residuals' sum most.
//
// Tiles meet only through integer atomics, so no order changes a result. Each
// round has arrays of its own for those, which start as zeros.

dspk.import "tile_functions.mlir"

// In (0, 1), from the SplitMix64 finaliser of the key and two counters.
dspk.func @uniform(%key: i64, %a: index, %b: index) -> real {
  %c27 = arith.constant 27 : i64
  %c30 = arith.constant 30 : i64
  %c31 = arith.constant 31 : i64
  %c32 = arith.constant 32 : i64
  %golden = arith.constant 0x9E3779B97F4A7C15 : i64
  %first = arith.constant 0xBF58476D1CE4E5B9 : i64
  %second = arith.constant 0x94D049BB133111EB : i64
  %high = dspk.cast %a to i64
  %low = dspk.cast %b to i64
  %moved = arith.shli %high, %c32 : i64
  %counter = arith.ori %moved, %low : i64
  %spread = arith.muli %counter, %golden : i64
  %z0 = arith.addi %key, %spread : i64
  %s0 = arith.shrui %z0, %c30 : i64
  %x0 = arith.xori %z0, %s0 : i64
  %z1 = arith.muli %x0, %first : i64
  %s1 = arith.shrui %z1, %c27 : i64
  %x1 = arith.xori %z1, %s1 : i64
  %z2 = arith.muli %x1, %second : i64
  %s2 = arith.shrui %z2, %c31 : i64
  %hash = arith.xori %z2, %s2 : i64
  // An odd number of 24 bits, which every float holds.
  %c40 = arith.constant 40 : i64
  %one = arith.constant 1 : i64
  %top = arith.shrui %hash, %c40 : i64
  %odd = arith.ori %top, %one : i64
  %small = dspk.cast %odd to i32
  %number = dspk.cast %small to real
  %unit = arith.constant 5.9604644775390625e-08 : !dspk.real
  %share = arith.mulf %number, %unit : !dspk.real
  dspk.yield %share
}

// Of things with these weights, the least of these is drawn in proportion to it.
dspk.func @arrival(%weight: real, %uniform: real) -> real {
  %log = math.log %uniform : !dspk.real
  %wait = arith.negf %log : !dspk.real
  %logWait = math.log %wait : !dspk.real
  %logWeight = math.log %weight : !dspk.real
  %arrival = arith.subf %logWait, %logWeight : !dspk.real
  dspk.yield %arrival
}

// A candidate is stored as its row + 1 in the low 31 bits; zero is none.
dspk.func @candidate(%drawn: in i64[%P, %C], %problem: index, %c: index) -> index {
  %stored = dspk.load %drawn[%problem, %c] edge zero
  %mask = arith.constant 0x7FFFFFFF : i64
  %low = arith.andi %stored, %mask : i64
  %number = dspk.cast %low to index
  %row = dspk.index %number - 1
  dspk.yield %row
}

// The origin stands for a row that does not exist.
dspk.func @square_to(%points: in real[%T, %W], %tile: index, %q: index,
                     %x: in real[%N, %D], %row: index) -> real {
  %square = dspk.reduce add (%d < min(%D, %W floordiv 64)) {
    %a = dspk.load %points[%tile, 64 * %d + %q]
    %b = dspk.load %x[%row, %d] edge zero
    %gap = arith.subf %a, %b : !dspk.real
    %term = arith.mulf %gap, %gap : !dspk.real
    dspk.yield %term
  }
  dspk.yield %square
}

// What each candidate would gain, in units of 2^-32 of `largest`, the greatest
// sum of a tile's residuals.
dspk.kernel @seed_gains(%x: in real[%N, %D], %points: in real[%T, 64 * %D],
                        %tiles: in i32[%T, 3], %residuals: in real[%T, 64],
                        %drawn: in i64[%P, %C], %largest: in !dspk.bits[%P],
                        %gains: inout i64[%P, %C]) {
  dspk.require (1 <= %N)
  dspk.inputs (1 <= %P, %P <= %T) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.draw %drawn from 0 to %N
    dspk.draw %residuals from 0 to %D
    %sum = arith.constant 1000.0 : !dspk.real
    %key = dspk.key %sum
    %sign = dspk.limit min : !dspk.bits
    %size = arith.xori %key, %sign : !dspk.bits
    dspk.loop (%p < %P) { dspk.store %size, %largest[%p] }
  }
  dspk.parallel (%tile < %T, %group < %C ceildiv 8) {
    %saved = dspk.scratch real[8, 64]
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %zero = arith.constant 0.0 : !dspk.real
    dspk.parallel (%c < 8, %q < 64) {
      %row = dspk.call @candidate(%drawn, %problem, 8 * %group + %c) -> index
      %square = dspk.call @square_to(%points, %tile, %q, %x,
                                     min(max(%row, 0), %N - 1)) -> real
      %residual = dspk.load %residuals[%tile, %q]
      %drop = arith.subf %residual, %square : !dspk.real
      %helps = dspk.compare gt %drop, %zero
      %gain = arith.select %helps, %drop, %zero : !dspk.real
      dspk.store %gain, %saved[%c, %q]
    }
    dspk.parallel (%e < 8) {
      %sum = dspk.reduce add (%n < 64) {
        %term = dspk.load %saved[%e, %n]
        dspk.yield %term
      }
      %stored = dspk.load %largest[%problem]
      %sign = dspk.limit min : !dspk.bits
      %key = arith.xori %stored, %sign : !dspk.bits
      %unit = dspk.key %key to real
      %share = arith.divf %sum, %unit : !dspk.real
      %steps = arith.constant 4294967296.0 : !dspk.real
      %scaled = arith.mulf %share, %steps : !dspk.real
      %fixed = dspk.cast %scaled to i64
      %row = dspk.call @candidate(%drawn, %problem, 8 * %group + %e) -> index
      dspk.accumulate add %fixed, %gains[%problem, 8 * %group + %e] where (%row >= 0)
    }
  }
}

// Makes the best of `drawn` the seed of this round, and draws the next round's
// first `draws` candidates: a tile by a race, and then a point within it.
//
// Round -1 has no candidates, and starts the residuals: as the squared norms if
// `fromOrigin`, and else all alike, so that the first seed is any point.
dspk.kernel @take_seed(%x: in real[%N, %D], %points: in real[%T, 64 * %D],
                       %tiles: in i32[%T, 3], %problems: in i32[%P, 3],
                       %drawn: in i64[%P, %C], %gains: in i64[%P, %C],
                       %residuals: inout real[%T, 64], %labels: inout i32[%T, 64],
                       %seeds: inout i64[%P], %nextDrawn: inout i64[%P, %C],
                       %nextLargest: inout !dspk.bits[%P], %round: index,
                       %draws: index, %fromOrigin: index, %key: i64) {
  dspk.require (1 <= %N)
  dspk.inputs (1 <= %P, %P <= %T, 1 <= %C, %draws <= %C, -1 <= %round, %round <= 2,
               %fromOrigin <= 1) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%problems, %T, 3)
    dspk.draw %drawn from 0 to %N
    dspk.draw %residuals from 0 to %D
  }
  dspk.parallel (%tile < %T) {
    %through = dspk.scratch real[64]
    %first = dspk.call @entry(%tiles, %tile, 0) -> index
    %count = dspk.call @entry(%tiles, %tile, 1) -> index
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %firstTile = dspk.call @entry(%problems, %problem, 0) -> index
    %wanted = dspk.call @entry(%problems, %problem, 2) -> index
    %most, %winner = dspk.reduce argmax (%c < %C) {
      %gain = dspk.load %gains[%problem, %c]
      dspk.yield %gain
    }
    %row = dspk.call @candidate(%drawn, %problem, %winner) -> index
    %hasSeed = dspk.test (%row >= 0, %round < %wanted)
    %seed = dspk.cast %row to i64
    dspk.store %seed, %seeds[%problem] where (%hasSeed == 1, %tile == %firstTile)

    %zero = arith.constant 0.0 : !dspk.real
    %one = arith.constant 1.0 : !dspk.real
    %label = dspk.cast %round to i32
    %starts = dspk.test (%round < 0)
    %isAlike = dspk.test (%round < 0, %fromOrigin == 0)
    %replaces = dspk.test (%round == 0, %fromOrigin == 0)
    dspk.parallel (%q < 64) {
      %square = dspk.call @square_to(%points, %tile, %q, %x, %row) -> real
      %held = dspk.load %residuals[%tile, %q]
      %isNearer = dspk.compare lt %square, %held
      %moves = dspk.test (%hasSeed == 1, %isNearer + %replaces >= 1)
      %changes = arith.ori %moves, %starts : i1
      %fresh = arith.select %isAlike, %one, %square : !dspk.real
      %kept = arith.select %changes, %fresh, %held : !dspk.real
      %exists = dspk.test (%q < %count)
      %residual = arith.select %exists, %kept, %zero : !dspk.real
      dspk.store %residual, %residuals[%tile, %q]
      dspk.store %label, %labels[%tile, %q] where (%moves == 1)
      %sum = dspk.scan add %residual
      // Marks the points that cannot be drawn, whatever the sums' rounding.
      %counts = dspk.compare gt %residual, %zero
      %mark = arith.negf %sum : !dspk.real
      %stored = arith.select %counts, %sum, %mark : !dspk.real
      dspk.store %stored, %through[%q]
    }

    %total = dspk.reduce max (%q < 64) {
      %term = dspk.load %through[%q]
      dspk.yield %term
    }
    %hasWeight = dspk.compare gt %total, %zero
    scf.if %hasWeight {
      %unsigned = dspk.key %total
      %sign = dspk.limit min : !dspk.bits
      %size = arith.xori %unsigned, %sign : !dspk.bits
      dspk.accumulate max %size, %nextLargest[%problem]
      dspk.parallel (%c < %draws) {
        %u = dspk.call @uniform(%key, 2 * %c, %tile - %firstTile) -> real
        %v = dspk.call @uniform(%key, 2 * %c + 1, %tile - %firstTile) -> real
        %place = arith.mulf %v, %total : !dspk.real
        %none = arith.constant 63 : i32
        %picked = dspk.reduce min (%n < 64) {
          %sum = dspk.load %through[%n]
          %reaches = dspk.compare ge %sum, %place
          %own = dspk.cast %n to i32
          %term = arith.select %reaches, %own, %none : i32
          dspk.yield %term
        }
        %q = dspk.cast %picked to index
        %arrival = dspk.call @arrival(%total, %u) -> real
        %lead = arith.negf %arrival : !dspk.real
        %short = dspk.cast %lead to f32
        %rank = dspk.key %short
        %wide = arith.extui %rank : i32 to i64
        %c31 = arith.constant 31 : i64
        %high = arith.shli %wide, %c31 : i64
        %number = dspk.index %first + %q + 1
        %low = dspk.cast %number to i64
        %entry = arith.ori %high, %low : i64
        dspk.accumulate max %entry, %nextDrawn[%problem, %c]
      }
    }
  }
}

// Distinct candidates are drawn instead as the first to arrive of one race. Its
// times are kept as keys.
dspk.kernel @time_arrivals(%tiles: in i32[%T, 3], %problems: in i32[%P, 3],
                           %residuals: in real[%T, 64], %times: out i32[%T, 64],
                           %key: i64) {
  dspk.inputs (1 <= %P, %P <= %T) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%problems, %T, 1)
    dspk.draw %residuals from 0 to 1
  }
  dspk.parallel (%tile < %T, %q < 64) {
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %firstTile = dspk.call @entry(%problems, %problem, 0) -> index
    %residual = dspk.load %residuals[%tile, %q]
    %u = dspk.call @uniform(%key, 0, 64 * (%tile - %firstTile) + %q) -> real
    %arrival = dspk.call @arrival(%residual, %u) -> real
    %short = dspk.cast %arrival to f32
    %time = dspk.key %short
    dspk.store %time, %times[%tile, %q]
  }
}

// The last to be drawn is found bit by bit. `drawn` starts as zeros.
dspk.kernel @draw_distinct(%tiles: in i32[%T, 3], %problems: in i32[%P, 3],
                           %times: in i32[64 * %T], %drawn: inout i64[%P, %C]) {
  dspk.inputs (1 <= %P, %P <= %T) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%problems, %T, 1)
    dspk.draw %times
  }
  dspk.parallel (%problem < %P) {
    %firstTile = dspk.call @entry(%problems, %problem, 0) -> index
    %points = dspk.call @entry(%problems, %problem, 1) -> index
    %count = dspk.index min(%points, 64 * %T)
    %first = dspk.call @entry(%tiles, %firstTile, 0) -> index
    %wanted = dspk.cast %C to i32
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %top = dspk.limit min : i32
    %last, %spent = dspk.loop (%place < 32) carry (%known = %zero, %bit = %top) {
      %trial = arith.ori %known, %bit : i32
      %earlier = dspk.reduce add (%i < %count) {
        %time = dspk.load %times[64 * %firstTile + %i]
        %precedes = arith.cmpi ult, %time, %trial : i32
        %term = dspk.cast %precedes to i32
        dspk.yield %term
      }
      %tooFew = dspk.compare lt %earlier, %wanted
      %next = arith.select %tooFew, %trial, %known : i32
      %lower = arith.shrui %bit, %one : i32
      dspk.yield %next, %lower
    }
    %infinity = dspk.limit max : f32
    %never = dspk.key %infinity
    dspk.parallel (%j < %count) {
      %time = dspk.load %times[64 * %firstTile + %j]
      %isEarly = arith.cmpi ule, %time, %last : i32
      %arrives = arith.cmpi ult, %time, %never : i32
      %isDrawn = arith.andi %isEarly, %arrives : i1
      %term = dspk.cast %isDrawn to i32
      %before = dspk.scan exclusive add %term
      %c = dspk.cast %before to index
      %number = dspk.index %first + %j + 1
      %stored = dspk.cast %number to i64
      dspk.store %stored, %drawn[%problem, %c] where (%isDrawn == 1, %c < %C)
    }
  }
}
