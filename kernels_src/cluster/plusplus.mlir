// Greedy k-means++ for one problem. A round draws C candidates with probability proportional to
// each point's residual, its weight times the squared distance to its nearest seed. It takes the
// one that leaves the least sum of them. Each draw looks up a random place among their running
// sums, so a point of weight 2 is drawn just as two copies of it would be.

dspk.import "../primitives/order_functions.mlir"
dspk.import "quad_functions.mlir"
dspk.import "random_functions.mlir"

// The residuals that each candidate would leave, and their sums over spans of L tiles. Those of
// the last round are the row `winner` of `before`. Round -1 leaves the weights themselves.
dspk.kernel @try_seeds(%points: in real[%T, 64 * %D], %weights: in real[%M],
    %quads: in real[%B, 4 * %D], %before: in real[4 * %B, 64 * %T], %winner: in i32[],
    %after: out real[4 * %B, 64 * %T], %sums: out real[4 * %B, %T ceildiv %L], %N: index,
    %L: index, %round: index) {
  dspk.require (1 <= %L)
  dspk.inputs (-1 <= %round <= 2, %N <= 64 * %T) {
    dspk.draw %winner from 0 to 4 * %B - 1
    dspk.draw %weights from 0 to 1
    dspk.draw %before from 0 to %D
  }
  dspk.parallel (%span < %T ceildiv %L, %quad < %B) {
    %tiles, %row = min(%L, %T - %span * %L), index(%winner[])
    dspk.parallel (%t < %tiles, %q < 64) {
      %slot = 64 * (%span * %L + %t) + %q
      %s0, %s1, %s2, %s3 = 1.0, 1.0, 1.0, 1.0
      if (%round >= 0) {
        %s0, %s1, %s2, %s3 = @quad_squares(%points, %span * %L + %t, %q, %quads, %quad)
      }
      %weight = %slot < %N ? @weight_of(%weights, %slot) : 0
      %held = %round > 0 ? %before[%row, %slot] : inf
      %left = (%square) -> (%weight > 0 ? @smaller(%weight * %square, %held) : 0)
      %after[4 * %quad, %slot], %after[4 * %quad + 1, %slot] = %left(%s0), %left(%s1)
      %after[4 * %quad + 2, %slot], %after[4 * %quad + 3, %slot] = %left(%s2), %left(%s3)
    }
    %at = (%e, %n) -> %after[4 * %quad + %e, 64 * %span * %L + %n]
    %a, %b, %c, %d = sum (%n < 64 * %tiles) (%at(0, %n), %at(1, %n), %at(2, %n), %at(3, %n))
    %sums[4 * %quad, %span], %sums[4 * %quad + 1, %span] = %a, %b
    %sums[4 * %quad + 2, %span], %sums[4 * %quad + 3, %span] = %c, %d
  }
}

// The first term whose running sum reaches a `share` of the last, and the share of that term which
// it takes. Whatever the rounding, that term is positive; if none is, the first result is `count`.
dspk.func @look_up(%count, %term, %share, %through) {
  dspk.parallel (%i < %count) {
    %sum = scan(add, %term(%i))
    %through[%i] = %term(%i) > 0 ? %sum : -1
  }
  %place = %share * max (%n < %count) @larger(%through[%n], 0)
  %at = index(min (%n < %count) (%through[%n] >= %place ? i32(%n) : i32(%count)))
  %size = %at < %count ? %term(%at) : 1
  dspk.yield %at, clamp(1 - ((%at < %count ? %through[%at] : 0) - %place) / %size, 0, 1)
}

// Makes the best of the C candidates `tried` the seed of a round, and draws those of the next. A
// candidate or a seed is -1 once no point is left to draw. The first seed has no rivals.
dspk.kernel @draw_seeds(%points: in real[%T, 64 * %D], %residuals: in real[4 * %B, 64 * %T],
    %sums: in real[4 * %B, %T ceildiv %L], %tried: in i32[4 * %B], %drawn: out i32[4 * %B],
    %quads: out real[%B, 4 * %D], %winner: out i32[], %seed: out i64[], %C: index, %L: index,
    %round: index, %key: i64) {
  dspk.require (1 <= %L, 1 <= %C <= 4 * %B, 1 <= %T)
  dspk.inputs (-1 <= %round <= 2, %L <= %T) {
    dspk.draw %residuals from 0 to 2 by 2
    dspk.draw %sums from 0 to 8 by 2
  }
  dspk.parallel (%c < 4 * %B) {
    %spans = %T ceildiv %L
    %through = dspk.scratch real[max(%spans, 64 * %L)]
    %best, %least = 0, real(inf)
    dspk.loop (%rival < (%round > 0 ? %C : 0)) {
      %total = sum (%n < %spans) %sums[%rival, %n]
      // Rounding is not to decide between equals.
      %isBetter = %total < %least * (1 - 16 * epsilon(real))
      %best, %least = %isBetter ? (%rival, %total) : (%best, %least)
    }
    %winner[] where (%c == 0) = i32(%best)
    %seed[] where (%c == 0) = %round < 0 ? -1 : %tried[%best]

    %share = @uniform(%key, %round < 0 ? 0 : %c, %round + 1)
    %span, %share = @look_up(%spans, (%s) -> %sums[%best, %s], %share, %through)
    %first = 64 * %L * min(%span, %spans - 1)
    %count = min(64 * %L, 64 * %T - %first)
    %at, %share = @look_up(%count, (%s) -> %residuals[%best, %first + %s], %share, %through)
    %row = %first + min(%at, %count - 1)
    %drawn[%c] = %span < %spans ? i32(%row) : -1
    dspk.parallel (%d < %D) {
      %quads[%c floordiv 4, 4 * %d + %c mod 4] = %points[%row floordiv 64, 64 * %d + %row mod 64]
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
