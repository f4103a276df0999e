// Exact order statistics of rows, found on the keys of their elements. Each is made of the elements
// of some rank and the next.
//
// A short row stays in scratch, and a threshold is built from the top bit down by counting the keys
// below it. A long row is read once if a team can take it alone: a sample brackets the rank, and
// the few keys in the bracket then stay in scratch. Otherwise it is read once for every 11 bits: a
// histogram of the next digit narrows the range that holds the rank.

dspk.import "order_functions.mlir"
dspk.import "pair_functions.mlir"

// A median may lie halfway between two floats, which beside a large offset is no small matter. So
// one that is to be subtracted is a pair: its rounded value, and what rounding lost.
dspk.func @less_pair(%value, %centre, %lost) = %value - %centre - %lost

// The key of an element, or of its distance from a centre if `absolute`.
dspk.func @key_of(%value, %centre, %lost, %absolute) =
    key(%absolute > 0 ? abs(@less_pair(%value, %centre, %lost)) : %value)

// The statistic, from the keys of the rank, the next rank and the largest element. `blend` is a
// Blend of Select.cpp. It rounds as NumPy does: the step has two uses, and so is never fused.
dspk.func @finish(%key, %nextKey, %topKey, %blend, %weight) {
  %low, %high, %top = from_key(%key, real), from_key(%nextKey, real), from_key(%topKey, real)
  %both, %lostOfBoth = @add_to_pair(%low, 0, %high)
  %mean, %lost, %step = %both * 0.5, %lostOfBoth * 0.5, (%high - %low) * %weight
  %result = %blend == 4 ? %high - %step : %blend == 3 ? %low + %step : %blend == 2 ? %mean : %low
  dspk.yield %blend > 0 and isnan(%top) ? %top : %result, %blend == 2 and %lost == %lost ? %lost : 0
}

// The statistic of N flipped keys, which `at` gives. None is under `least`, and it needs none over
// `most`, so the bits that those two share are known.
dspk.func @bisect_between(%least, %most, %at, %N, %rank, %blend, %weight) {
  // Grow `floor` while at most `wanted` keys are below it. Once exactly so many are, it lies
  // between the two keys; otherwise they are tied, and it ends as both.
  %wanted = bits(%rank) + 1
  %bit, %below, %open = ubits(lowest(bits)) >> ubits(clz(%least ^ %most | 1)), bits(0), true
  %floor = @flip(@unflip(%least) & ~(%bit | %bit - 1))
  dspk.loop (%step < 64) while (%open) {
    %trial = %floor ^ bits(%bit)
    %count = sum (%i < %N) bits(%at(%i) < %trial)
    %floor, %below = %count <= %wanted ? (%trial, %count) : (%floor, %below)
    %bit = %bit >> 1
    %open = %count != %wanted and %bit != 0
  }
  // Complements turn the least of the keys above into a maximum too.
  %under, %complement, %top = max (%i < %N) {
    %key = %at(%i)
    dspk.yield %key < %floor ? %key : lowest(bits), %key < %floor ? lowest(bits) : ~%key, %key
  }
  %first, %second = %below == %wanted ? %under : ~%complement, min(~%complement, %top)
  dspk.yield @finish(@unflip(%first), @unflip(%second), @unflip(%top), %blend, %weight)
}

dspk.func @bisect(%at, %N, %rank, %blend, %weight) =
    @bisect_between(lowest(bits), highest(bits), %at, %N, %rank, %blend, %weight)

// Without `centres`, they are zero. `y` has room for P parts of each pair.
dspk.kernel @select_short(%x: in real[%R, %N], %centres: in real[%C, 2], %y: out real[%R, %P],
    %absolute: index, %rank: index, %blend: index, %weight: real) {
  dspk.require (%N <= 1024)
  dspk.inputs (%P <= 2, %absolute <= 1, %rank < %N, %blend <= 4)
  dspk.parallel (%r < %R) {
    %keys = dspk.scratch bits[1024]
    %centre, %lost = %centres[%r, 0] edge zero, %centres[%r, 1] edge zero
    dspk.parallel (%j < min(%N, 1024)) {
      %keys[%j] = @flip(@key_of(%x[%r, %j], %centre, %lost, %absolute))
    }
    %y[%r, 0] edge drop, %y[%r, 1] edge drop =
        @bisect((%i) -> %keys[%i], min(%N, 1024), %rank, %blend, %weight)
  }
}

dspk.kernel @subtract_median(%x: in real[%R, %N], %y: out real[%R, %N], %blend: index) {
  dspk.require (%N <= 1024)
  dspk.inputs (%blend <= 2)
  dspk.parallel (%r < %R) {
    %keys = dspk.scratch bits[1024]
    dspk.parallel (%j < min(%N, 1024)) { %keys[%j] = @flip(key(%x[%r, %j])) }
    %median, %lost = @bisect((%i) -> %keys[%i], min(%N, 1024), (%N - 1) floordiv 2, %blend, 0.0)
    dspk.parallel (%j < min(%N, 1024)) { %y[%r, %j] = @less_pair(%x[%r, %j], %median, %lost) }
  }
}

dspk.kernel @subtract_pairs(%x: in real[%R, %N], %centres: in real[%R, %N, 2],
    %y: out real[%R, %N]) plain {
  dspk.parallel %y[%r, %n] = @less_pair(%x[%r, %n], %centres[%r, %n, 0], %centres[%r, %n, 1])
}

// The bracket runs from the `low`-th to the `high`-th of 2048 samples, or without end if that is no
// sample. The row is folded into 509 columns, a prime so that no usual period favours some. Each
// keeps up to H of its keys within the bracket. If that is too few, or if the bracket misses the
// rank, the whole row is bisected.
dspk.kernel @select_bracketed(%x: in real[%R, %N], %centres: in real[%C, 2], %y: out real[%R, %P],
    %absolute: index, %rank: index, %blend: index, %low: index, %high: index, %H: index,
    %weight: real) {
  dspk.require (2048 <= %N, 4 <= %H)
  dspk.inputs (%R <= 2, %P <= 2, %absolute <= 1, %blend <= 4, %N <= 2500, 1000 <= %rank <= 1100,
      700 <= %low, 1200 <= %high, %H <= 6)
  dspk.inputs (%R <= 2, %P <= 2, %N <= 2500, %rank < %N, -1 <= %low < %high, %H <= 6)
  dspk.parallel (%r < %R) {
    // The bracket's start twice, the largest key, and the columns. The rest is the bracket's end.
    %keys = dspk.scratch bits[512 * %H + 512]
    %counts = dspk.scratch i32[4, 509]
    %tops = dspk.scratch bits[509]
    %centre, %lost = %centres[%r, 0] edge zero, %centres[%r, 1] edge zero
    %key_at = (%i) -> @flip(@key_of(%x[%r, %i], %centre, %lost, %absolute))
    %kept = (%i) -> %keys[%i]
    %gap = %N floordiv 2048
    dspk.parallel (%s < 2048) {
      %jitter = index(u32(%s) * 0x9E3779B9 >> 12) mod %gap
      %keys[%s] = %key_at(%s * %gap + min(%s, %N mod 2048) + %jitter)
    }
    %start, %end = lowest(bits), highest(bits)
    dspk.loop (%side < min(%N, 2)) {
      %place = %side == 0 ? %low : %high
      if (0 <= %place < 2048) {
        %sample, %none = @bisect(%kept, 2048, %place, 0, 0.0)
        %start, %end = %side == 0 ? (@flip(key(%sample)), %end) : (%start, @flip(key(%sample)))
      }
    }
    dspk.parallel (%s < 512 * %H + 512) { %keys[%s] = %end }
    dspk.parallel (%column < 509) {
      %below, %toStart, %inside, %toEnd, %top = i32(0), i32(0), i32(0), i32(0), lowest(bits)
      dspk.loop (%fold < (%N - %column) ceildiv 509) {
        %key = %key_at(509 * %fold + %column)
        %isInside = %start < %key and %key < %end
        %keys[index(i32(%inside * 512)) + 512 + %column] edge drop where (%isInside) = %key
        %below, %toStart = %below + i32(%key < %start), %toStart + i32(%key <= %start)
        %inside, %toEnd = %inside + i32(%isInside), %toEnd + i32(%key <= %end)
        %top = max(%top, %key)
      }
      %counts[0, %column], %counts[1, %column], %counts[2, %column] = %below, %toStart, %toEnd
      %counts[3, %column], %tops[%column] = %inside, %top
    }
    %below, %toStart, %toEnd, %inside = sum (%c < 509)
        (i32(%counts[0, %c]), i32(%counts[1, %c]), i32(%counts[2, %c]), i32(%counts[3, %c]))
    %depth, %top = max (%c < 509) (bits(%counts[3, %c]), %tops[%c])
    if (%depth <= %H and %below <= %rank and min(%rank + 1, %N - 1) < %toEnd) {
      %keys[0], %keys[1], %keys[2] = %start, %start, %top
      %y[%r, 0] edge drop, %y[%r, 1] edge drop =
          @bisect_between(%start, %end, (%i) -> min(%keys[%i], %top),
              min(index(i32(i32(%depth) * 512)), 512 * %H) + 512,
              clamp(%rank - %toStart, -2, index(%inside)) + 2, %blend, %weight)
    } else {
      %y[%r, 0] edge drop, %y[%r, 1] edge drop = @bisect(%key_at, %N, %rank, %blend, %weight)
    }
  }
}

// A long row's state starts as zeros. `ranges` has the least key that may have the rank, and how
// many keys are below it. `tallies` has 2048 counts of the keys from there on, in steps of 2^shift;
// then, as flipped keys, the complement of the least key past those, and the largest of all.
dspk.kernel @tally_digits(%x: in real[%R, %N], %centres: in real[%C, 2], %ranges: in i64[%R, 2],
    %tallies: inout i64[%R, 2050], %absolute: index, %shift: index, %G: index) {
  dspk.require (1 <= %G <= 65536, 0 <= %shift < 64)
  dspk.inputs (%G <= 2, %absolute <= 1, 21 <= %shift < 32)
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %bins = dspk.scratch i32[2048]
    dspk.parallel %bins[%b] = 0
    %first, %floor, %dropped = 256 * %G * %chunk, ubits(%ranges[%r, 0]), ubits(%shift)
    %centre, %lost = %centres[%r, 0] edge zero, %centres[%r, 1] edge zero
    %complement, %top = max (%i < min(256 * %G, %N - %first)) {
      %key = @key_of(%x[%r, %first + %i], %centre, %lost, %absolute)
      %digit = bits(min((%key - %floor) >> %dropped, 2048))
      dspk.accumulate add 1, %bins[%digit] where (index(%digit) < 2048)
      dspk.yield %digit == 2048 and %key > %floor ? ~@flip(%key) : lowest(bits), @flip(%key)
    }
    dspk.accumulate max %complement, %tallies[%r, 2048]
    dspk.accumulate max %top, %tallies[%r, 2049]
    dspk.parallel %bins[%b] {
      dspk.accumulate add %bins[%b], %tallies[%r, %b] where (%bins[%b] != 0)
    }
  }
}

// Narrows each range to the bin that holds the rank, and clears the tallies. `y` is right once the
// bins are single keys.
dspk.kernel @narrow_ranges(%ranges: inout i64[%R, 2], %tallies: inout i64[%R, 2050],
    %y: out real[%R, %P], %rank: i64, %weight: real, %shift: index, %blend: index) {
  dspk.require (0 <= %shift < 64)
  dspk.inputs (%P <= 2, %blend <= 4, %shift <= 11) {
    dspk.draw %tallies from 0 to 3
    dspk.draw %rank from 200 to 2000
    // Keys near 0 are those of NaN.
    dspk.parallel %ranges[%r, 0] = bits(key(1.0))
  }
  dspk.parallel (%r < %R) {
    %floor, %below = %ranges[%r, 0], %ranges[%r, 1]
    %wanted, %next = %rank - %below, %rank - %below + 1
    %through = dspk.scratch i64[2048]
    dspk.parallel %through[%b] { %through[%b], %tallies[%r, %b] = scan(add, %tallies[%r, %b]), 0 }
    // A rank's bin is the number of bins that end before it.
    %bin, %nextBin = sum (%k < 2048) (i32(%through[%k] <= %wanted), i32(%through[%k] <= %next))
    %newFloor = %floor + (i64(%bin) << %shift)
    %ranges[%r, 0], %ranges[%r, 1] = %newFloor, %below + %through[%bin - 1] edge zero
    %over, %top = ~bits(%tallies[%r, 2048]), bits(%tallies[%r, 2049])
    %nextKey = index(%nextBin) < 2048 ? ubits(bits(%floor) + %nextBin) : @unflip(min(%over, %top))
    %y[%r, 0] edge drop, %y[%r, 1] edge drop =
        @finish(ubits(%newFloor), %nextKey, @unflip(%top), %blend, %weight)
    %tallies[%r, 2048], %tallies[%r, 2049] = lowest(i64), lowest(i64)
  }
}
