// The median of every window. Short windows are kept sorted. For long ones the signal is cut into
// segments that overlap, whose samples are sorted once, so that each has a rank.

dspk.import "../primitives/order_functions.mlir"

dspk.func @halfway(%lower, %upper, %count) = %count mod 2 == 1 ? %lower : (%lower + %upper) * 0.5

// A window has W rows, and in each the sample of its column and those at `offsets` from that. A
// block of L outputs keeps it sorted. A step takes the oldest sample out and puts the newest in, in
// one pass without branches. NaN is sorted as infinity, and counted.
dspk.kernel @median_by_insertion(%x: in real[%T, %N], %offsets: in i32[%O],
    %y: out real[%T - %W + 1, %C], %W: index, %L: index) {
  dspk.require (1 <= %W, 1 <= %L)
  dspk.inputs (%O <= 2, %C + 4 <= %N) { dspk.draw %offsets from 0 to 4 }
  dspk.parallel (%b < (%T - %W + 1) ceildiv %L, %c < %C) {
    %H = %O + 1
    %first, %count, %nans = %b * %L, %W * %H, bits(0)
    %sorted = dspk.scratch real[%W * %H + 1]
    dspk.loop %sorted[%n] = inf
    dspk.loop (%i < min(%L + %W - 1, %T - %first)) {
      dspk.loop (%h < %H) {
        %column = %c + index(%offsets[%h - 1] edge zero)
        %entering = %x[%first + %i, %column]
        %leaving = %i >= %W ? %x[%first + %i - %W, %column] : inf
        %nans += bits(isnan(%entering)) - bits(isnan(%leaving))
        %new, %old = @smaller(%entering, inf), @smaller(%leaving, inf)
        // `kept` is the window without `old`, and `below` its element before.
        %here, %below = %sorted[0], -inf
        dspk.loop (%k < min((%i + 1) * %H, %W * %H)) {
          %above = %sorted[%k + 1]
          %kept = %here < %old ? %here : %above
          %sorted[%k] = @smaller(@larger(%below, %new), %kept)
          %here, %below = %above, %kept
        }
      }
      if (%i >= %W - 1) {
        %median = @halfway(%sorted[(%count - 1) floordiv 2], %sorted[%count floordiv 2], %count)
        %y[%first + %i - %W + 1, %c] = %nans > 0 ? nan : %median
      }
    }
  }
}
dspk.example @median_by_insertion(%x = [[5], [1], [4], [9]], %offsets = [], %W = 3, %L = 2)
    -> (%y = [[4], [4]])

// Sorts the keys of a row and their positions, by 11 bits at a time. Both have two halves, and this
// gives the one in which they end. Unlike the library's sort, it stays in one thread's cache.
dspk.func @sort_row(%x: [%R, %S], %r, %keys, %positions) {
  %digits = (64 - index(clz(u64(highest(ubits))))) ceildiv 11
  %digit = (%key, %d) -> index(i32(%key >> ubits(11 * %d)) & 2047)
  %cursors = dspk.scratch i32[6, 2048]
  dspk.loop (%d < %digits, %v < 2048) { %cursors[%d, %v] = 0 }
  dspk.loop (%t < %S) {
    %key = key(%x[%r, %t])
    %keys[0, %t], %positions[0, %t] = %key, %t
    dspk.loop (%d < %digits) { %cursors[%d, %digit(%key, %d)] += 1 }
  }
  %half = 0
  dspk.loop (%d < %digits) {
    if (%cursors[%d, %digit(%keys[0, 0], %d)] < %S) {
      %before = i32(0)
      dspk.loop (%v < 2048) { %cursors[%d, %v], %before = %before, %before + %cursors[%d, %v] }
      dspk.loop (%t < %S) {
        %key = %keys[%half mod 2, %t]
        %to = %cursors[%d, %digit(%key, %d)]
        %cursors[%d, %digit(%key, %d)] = %to + 1
        %keys[1 - %half mod 2, %to] = %key
        %positions[1 - %half mod 2, %to] = %positions[%half mod 2, %t]
      }
      %half += 1
    }
  }
  dspk.yield %half mod 2
}

// The nearest of the `members` from `rank` on, which lies above if `down` is 0, and below if it is
// -1. `words` marks the words that have members. Only a long way takes a branch.
dspk.func @nearest(%members, %words: [%G], %rank, %down) {
  %onward = (%set, %n) -> %set[%n >> 6] edge zero & (u64(%down - 1) << u64(%n & 63) ^ u64(%down))
  %first = (%word) -> i32(ctz(%word)) & ~%down | 63 - i32(clz(%word)) & %down
  %at, %word, %step = %rank >> 6, %onward(%members, %rank), %down | 1
  if (%word == 0) {
    %group, %marks = %at + %step >> 6, %onward(%words, %at + %step)
    dspk.loop (%far < %G) while (%marks == 0) {
      %group += %step
      %marks = %words[%group]
    }
    %at = %group * 64 + %first(%marks)
    %word = %members[i32(%at)]
  }
  dspk.yield %at * 64 + %first(%word)
}

// One thread slides the window through a segment. It keeps the window's ranks as a set of bits, in
// which the median moves by at most one member a step.
dspk.kernel @median_by_sliding(%x: in real[%R, %S], %y: out real[%R, %S - %W + 1], %W: index)
    plain {
  dspk.require (2 <= %W <= %S < 1073741824)
  dspk.parallel (%r < %R) {
    %keys, %places = dspk.scratch ubits[2, %S], dspk.scratch i32[2, %S]
    %half = @sort_row(%x, %r, %keys, %places)
    dspk.loop (%n < %S) { %places[1 - %half, %places[%half, %n]] = %n }
    %rankOf = (%t) -> %places[1 - %half, %t]
    %valueOf = (%rank) -> from_key(%keys[%half, i32(%rank)], real)

    %members, %words = dspk.scratch u64[%S ceildiv 64], dspk.scratch u64[%S ceildiv 4096]
    dspk.loop %members[%w] = 0
    dspk.loop %words[%w] = 0
    // It gives 1 for the rank of a NaN.
    %toggle = (%t) -> {
      %rank = %rankOf(%t)
      %before = %members[%rank >> 6]
      %after = %before ^ u64(1) << u64(%rank & 63)
      %members[%rank >> 6] = %after
      if (%before == 0 or %after == 0) { %words[%rank >> 12] ^= u64(1) << u64(%rank >> 6 & 63) }
      dspk.yield i32(isnan(%x[%r, %t]))
    }
    %nans, %lower = i32(0), i32(-1)
    dspk.loop (%t < %W) { %nans += %toggle(%t) }
    dspk.loop (%n < (%W + 1) floordiv 2) { %lower = @nearest(%members, %words, %lower + 1, i32(0)) }
    dspk.loop (%t < %S - %W + 1) {
      %median = %valueOf(%lower)
      if (%W mod 2 == 0) {
        %median = @halfway(%median, %valueOf(@nearest(%members, %words, %lower + 1, i32(0))), 2)
      }
      %y[%r, %t] = %nans > 0 ? nan : %median
      if (%t < %S - %W) {
        %nans += %toggle(%t + %W) - %toggle(%t)
        // It moves towards the newcomer, unless the leaver was on that side too.
        %old, %down = %rankOf(%t), %rankOf(%t + %W) - %lower >> 31
        %stays = (%down & %old - %lower | ~%down & %lower - %old) >> 31
        %lower = @nearest(%members, %words, %lower + (~%stays & (%down | 1)), %down)
      }
    }
  }
}

// For `dspk.inputs`: each row of `order` is a permutation.
dspk.func @draw_orders(%order: [%R, %S]) {
  dspk.loop (%r < %R) { dspk.draw %order[%r] from 0 to %S - 1 distinct }
}

// With threads to spare, all windows find their ranks at once, a bit at a time from the highest.
// For each bit the ranks are partitioned stably by it, so those of a window that share the bits so
// far stay a run. A `search` is the start and length of that run, and the place in it of the rank
// that is wanted: the lower middle one, or for an even window also the upper.

dspk.kernel @median_start(%order: in i64[%R, %S], %ranks: out i32[%R, %S], %ones: out i32[%R, %S],
    %searches: out i32[3, %E, %R, %S - %W + 1], %W: index, %bit: index) plain {
  dspk.require (1 <= %W, 0 <= %bit < 31)
  dspk.inputs (%E <= 2) { @draw_orders(%order) }
  dspk.parallel %order[%r, %n] {
    %ranks[%r, %order[%r, %n]], %ones[%r, %order[%r, %n]] = %n, i32(%n) >> i32(%bit) & 1
    dspk.loop (%e < %E) {
      if (%n < %S - %W + 1) {
        %searches[0, %e, %r, %n], %searches[1, %e, %r, %n], %searches[2, %e, %r, %n] =
            %n, %W, (%W - 1 + %e) floordiv 2
      }
    }
  }
}

// `counts` has the prefix sums of this bit of the ranks. `ones` gets the next bit.
dspk.kernel @median_descend(%ranks: in i32[%R, %S], %counts: in i32[%R, %S],
    %nextRanks: out i32[%R, %S], %ones: out i32[%R, %S], %searches: inout i32[3, %E, %R, %N],
    %bit: index) plain {
  dspk.require (0 <= %bit < 31)
  dspk.inputs (%E <= 2, %N <= %S, %bit <= 5) {
    dspk.draw %ranks from 0 to 99
    dspk.draw %searches from 0 to %S floordiv 2
    dspk.loop %ranks[%r, %n] {
      %counts[%r, %n] = %counts[%r, %n - 1] edge zero + (%ranks[%r, %n] >> i32(%bit) & 1)
    }
  }
  dspk.parallel %ranks[%r, %n] {
    %onesBefore = (%at) -> %counts[%r, %at - 1] edge zero
    %allZeros = i32(%S) - %onesBefore(%S)
    %moved = (%at, %isOne) -> %isOne ? %allZeros + %onesBefore(%at) : %at - %onesBefore(%at)
    %rank = %ranks[%r, %n]
    %to = %moved(i32(%n), (%rank >> i32(%bit) & 1) == 1)
    %nextRanks[%r, %to], %ones[%r, %to] = %rank, %rank >> i32(max(%bit - 1, 0)) & 1
    dspk.loop (%e < %E) {
      if (%n < %N) {
        %start, %length, %place =
            %searches[0, %e, %r, %n], %searches[1, %e, %r, %n], %searches[2, %e, %r, %n]
        %zeros = %length - (%onesBefore(%start + %length) - %onesBefore(%start))
        %isOne = %place >= %zeros
        %searches[0, %e, %r, %n] = %moved(%start, %isOne)
        %searches[1, %e, %r, %n], %searches[2, %e, %r, %n] =
            %isOne ? (%length - %zeros, %place - %zeros) : (%zeros, %place)
      }
    }
  }
}

// Each run now has one rank. `y` holds the windows' maxima, which tell those that have a NaN.
dspk.kernel @median_finish(%x: in real[%R, %S], %order: in i64[%R, %S], %ranks: in i32[%R, %S],
    %starts: in i32[%E, %R, %N], %y: inout real[%R, %N]) plain {
  dspk.inputs (1 <= %E <= 2) {
    @draw_orders(%order)
    @draw_orders(%ranks)
    dspk.draw %starts from 0 to %S - 1
  }
  dspk.parallel %y[%r, %n] {
    %found = (%e) -> %x[%r, %order[%r, %ranks[%r, %starts[%e, %r, %n]]]]
    %y[%r, %n] = isnan(%y[%r, %n]) ? nan : @halfway(%found(0), %found(%E - 1), %E)
  }
}

// Whole numbers go back to their type, which may also stand for the unsigned one of its width.
dspk.kernel @restore_integers<integer: i8 | i16 | i32 | i64>(%x: in real[%N],
    %y: out integer[%N]) plain {
  dspk.parallel %y[%n] = integer(i64(%x[%n]))
}
