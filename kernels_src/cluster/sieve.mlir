// Exact neighbours through a filter. Each point gets a code: its coordinates less a centre, scaled,
// clamped and rounded to small whole numbers, whose products sum exactly. Its slack is what that
// rounding moved it by. Clamping brings no two points farther apart, so
//
//   scale * distance >= the distance of the codes - the slacks of both
//
// whatever the centre and the scale are. A pair whose codes lie too far apart for it to enter a
// query's list is discarded, and exact differences rank the rest.

dspk.import "edge_functions.mlir"

// From tiles to rows, padded with zeros. Row n is the point n step mod N, which `names` records.
dspk.kernel @unpack_points(%points: in real[%N ceildiv 64, 64 * %D], %rows: out real[%N, %E],
    %names: out i32[%N], %step: index) plain {
  dspk.parallel %rows[%n, %d] {
    %name = %n * %step mod %N
    %rows[%n, %d] = %points[%name floordiv 64, 64 * %d + %name mod 64] edge zero
    %names[%n] where (%d == 0) = %name
  }
}

// `norms` are the codes' squares, and `widest` gets the bits of the greatest slack. A slack also
// covers the rounding of the scaled coordinates, and that of its own sum.
dspk.kernel @encode_points<code: i8 | f32>(%rows: in real[%N, %E], %centre: in real[%E],
    %codes: out code[%N, %C], %norms: out i32[%N], %slacks: out f32[%N], %widest: inout i32[],
    %scale: real = 100.0, %most: real = 127.0) plain {
  dspk.inputs (%E <= %C)
  dspk.parallel (%n < %N) {
    %scaled = (%d) ->
        (clamp((%rows[%n, %d] edge zero - %centre[%d] edge zero) * %scale, -%most, %most))
    dspk.parallel %codes[%n, %c] = code(round(%scaled(%c)))
    %norms[%n] = sum (%d < %E) i32(round(%scaled(%d)) ** 2)
    %square = sum (%d < %E) (%scaled(%d) - round(%scaled(%d))) ** 2
    %slack = f32(sqrt(%square) * 1.01 + sqrt(real(%E)) * %most * 2.0 ** -20)
    %slacks[%n] = %slack
    dspk.accumulate max bitcast(%slack, i32), %widest[]
  }
}

// A pair can be as near as `worst` only if the product of its codes, plus the query's limit, is at
// least half the reference's norm. A square of E terms may have rounded down, or underflowed.
dspk.kernel @set_limits(%worst: in real[%Q], %norms: in i32[%Q], %slacks: in f32[%Q],
    %widest: in i32[], %limits: out i32[%Q], %E: index, %scale: real = 100.0) plain {
  dspk.inputs { dspk.draw %worst, %slacks from 0 to 1  dspk.draw %widest from 0 to 0 }
  dspk.parallel %limits[%q] {
    %square = (%worst[%q] + (%E + 1) * tiny(real)) * (1 + (%E + 4) * epsilon(real))
    %radius = sqrt(%square) * %scale + %slacks[%q] + bitcast(%widest[], f32)
    %limits[%q] = (i32(min(%radius ** 2 * 1.0001, 2.0 ** 30)) - %norms[%q] >> 1) + 1
  }
}

// Sets the bit in `mask`, which starts as zeros, of each pair that passes. With `parts`, that is
// only a pair of different groups. Floats hold the codes' sums exactly.
dspk.kernel @sift<code: i8 | f32, parts>(%queries: in code[%Q, %C], %references: in code[%N, %C],
    %limits: in i32[%Q], %norms: in i32[%N], %queryGroups: in i32[%Q * parts],
    %groups: in i32[%N * parts], %mask: inout i32[%Q, %N ceildiv 32]) {
  dspk.inputs {
    dspk.draw %queries, %references from -4 to 4 by 2
    dspk.draw %queryGroups, %groups from 0 to 2
    dspk.draw %mask from 0 to 0
  }
  dspk.parallel (%i < %Q, %j < %N) {
    %total = typeof(code(0) + i32(0))
    %product = sum (%c < %C) %total(%total(%queries[%i, %c]) * %total(%references[%j, %c]))
    %differs = parts == 0 or %queryGroups[%i] != %groups[%j]
    dspk.accumulate add i32(1) << i32(%j mod 32), %mask[%i, %j floordiv 32]
        where (%product + %total(%limits[%i]) >= %total(%norms[%j] >> 1), %differs)
  }
}
dspk.kernel @sift_pairs = @sift<parts = 0>
dspk.kernel @sift_grouped_pairs = @sift<parts = 1>

// Merges the pairs of `mask` into each query's list, by their weight and then the reference's name,
// and clears the mask. A weight is the squared distance, or the pair's `cores` if there are any and
// they are more. `passed` counts the pairs, in 32 parts that spare the atomics a queue.
dspk.kernel @rank_pairs(%queries: in real[%Q, 4 * %G], %references: in real[%N, 4 * %G],
    %names: in i32[%N], %queryCores: in real[%R], %cores: in real[%M],
    %mask: inout i32[%Q, %N ceildiv 32], %weights: inout real[%K, %Q], %found: inout i32[%K, %Q],
    %passed: inout i64[32]) {
  dspk.require (1 <= %K <= 256, 1 <= %N <= 65536)
  dspk.inputs (%N mod 32 == 0) {
    dspk.draw %queries, %references, %queryCores, %cores from 0 to 6 by 2
    dspk.draw %names from 0 to 2 * %N distinct
    dspk.draw %mask
    dspk.loop %weights[%k, %q] { %weights[%k, %q], %found[%k, %q] = 2 * %k, -1 - %K + %k }
  }
  dspk.parallel (%q < %Q) {
    %picks = dspk.scratch u16[1024]
    %listed, %listedNames = dspk.scratch real[256], dspk.scratch i32[256]
    %offered, %offeredNames = dspk.scratch real[64], dspk.scratch i32[64]
    %words, %length = %N ceildiv 32, min(%K, 256)
    %total = sum (%v < %words) i32(popcount(%mask[%q, %v]))
    dspk.accumulate add %total, %passed[%q mod 32] where (%total > 0)
    dspk.loop (%round < min(index(%total), %N) ceildiv 1024) {
      %skipped, %isLast = i32(1024 * %round), %total <= 1024 * %round + 1024
      dspk.parallel (%w < %words) {
        %word = %mask[%q, %w]
        %count = popcount(%word)
        %place = exclusive_scan(add, i32(%count)) - %skipped
        %mask[%q, %w] where (%isLast, %word != 0) = 0
        dspk.loop (%b < min(index(%count), 32)) {
          %picks[%place + %b] edge drop, %word = u16(32 * %w + ctz(%word)), %word & %word - 1
        }
      }
      %picked = min(index(%total - %skipped), 1024)
      dspk.loop (%batch < %picked ceildiv 64) {
        %offers = min(%picked - 64 * %batch, 64)
        dspk.parallel (%k < %length) {
          %listed[%k], %listedNames[%k] = %weights[%k, %q], %found[%k, %q]
        }
        dspk.parallel (%c < %offers) {
          %j, %square = clamp(index(%picks[64 * %batch + %c]), 0, %N - 1), 0.0
          dspk.loop (%g < %G, %u < 4) {
            %square += (%queries[%q, 4 * %g + %u] - %references[%j, 4 * %g + %u]) ** 2
          }
          %name = %names[%j]
          %offered[%c] = @reach(%square, %queryCores[%q] edge zero, %cores[%name] edge zero)
          %offeredNames[%c] = %name
        }
        // Each entry's new place is the number of those before it. What a list lacks has a
        // negative name, and so goes before a distance that overflowed.
        dspk.parallel (%e < %length + %offers) {
          %isListed = %e < %length
          %weight, %name = %isListed ? (%listed[%e], %listedNames[%e])
              : (%offered[%e - %length], %offeredNames[%e - %length])
          %precedes = (%other, %otherName) ->
              (i32(%other < %weight or %other == %weight and %otherName < %name))
          %place = i32(%isListed ? %e : 0)
          dspk.loop (%l < %length * (1 - %isListed)) {
            %place += %precedes(%listed[%l], %listedNames[%l])
          }
          dspk.loop (%o < %offers) { %place += %precedes(%offered[%o], %offeredNames[%o]) }
          if (%place != %e or not %isListed) {
            %weights[%place, %q] edge drop, %found[%place, %q] edge drop = %weight, %name
          }
        }
      }
    }
  }
}

dspk.kernel @clear_lists(%weights: out real[%K, %Q], %found: out i32[%K, %Q]) plain {
  dspk.parallel %weights[%k, %q] { %weights[%k, %q], %found[%k, %q] = inf, -1 }
}
