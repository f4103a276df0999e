// Exact order statistics of rows, by methods that share a row among threads. select_functions.mlir
// explains the parameters.
//
// A short row stays in scratch, and a threshold is built from the top bit down by counting the keys
// below it. A long row is read once if a team can take it alone: a sample brackets the rank, and
// the few keys in the bracket then stay in scratch. Otherwise it is read once for every 11 bits: a
// histogram of the next digit narrows the range that holds the rank.

dspk.import "select_functions.mlir"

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

dspk.kernel @select_short(%x: in real[%R, %N], %centres: in real[2, %C], %ranks: in i64[3, %Q, %T],
    %y: out real[%P, %Q, %R], %absolute: index, %rank: index, %blend: index, %weight: real) {
  dspk.require (%N <= 1024)
  dspk.inputs (%P <= 2, %T == 0, %absolute <= 1, %rank < %N, %blend <= 5)
  dspk.parallel (%r < %R) {
    %keys = dspk.scratch bits[1024]
    %centre, %lost = @centre_of(%centres, %r)
    dspk.parallel (%j < min(%N, 1024)) {
      %keys[%j] = @flip(@key_of(%x[%r, %j], %centre, %lost, %absolute))
    }
    dspk.loop (%q < %Q) {
      %wanted, %how, %share = @statistic_of(%ranks, %q, %r, %rank, %blend, %weight)
      %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
          @bisect((%i) -> %keys[%i], min(%N, 1024), %wanted, %how, %share)
    }
  }
}

dspk.kernel @subtract_median(%x: in real[%R, %N], %y: out real[%R, %N], %blend: index) {
  dspk.require (%N <= 1024)
  dspk.inputs (%blend <= 2)
  dspk.parallel (%r < %R) {
    %keys = dspk.scratch bits[1024]
    dspk.parallel (%j < min(%N, 1024)) { %keys[%j] = @flip(key(%x[%r, %j])) }
    %median, %lost =
        @bisect((%i) -> %keys[%i], min(%N, 1024), (%N - 1) floordiv 2, %blend & 3, 0.0)
    dspk.parallel (%j < min(%N, 1024)) { %y[%r, %j] = @less_pair(%x[%r, %j], %median, %lost) }
  }
}

dspk.kernel @subtract_centres<sample: real | i16>(%x: in sample[%R, %N], %centres: in real[2, %R],
    %y: out real[%R, %N]) fast rows(%x: 1, %y: 1) fast columns(%x: 0, %y: 0) {
  dspk.parallel %y[%r, %n] = @less_pair(real(%x[%r, %n]), %centres[0, %r], %centres[1, %r])
}

// The bracket runs between two of 2048 samples, or without end where there is no such sample. Those
// under the rank are binomial, and it allows for so many `deviations` of their count. The row is
// folded into 509 columns, a prime so that no usual period favours some. Each keeps up to H of its
// keys within the bracket. If that is too few, or if the bracket misses the rank, the whole row is
// bisected.
dspk.kernel @select_bracketed(%x: in real[%R, %N], %centres: in real[2, %C],
    %ranks: in i64[3, %Q, %T], %y: out real[%P, %Q, %R], %absolute: index, %onlyRank: index,
    %onlyBlend: index, %H: index, %onlyWeight: real, %deviations: real) {
  dspk.require (2048 <= %N, 4 <= %H)
  dspk.inputs (%R <= 2, %P <= 2, %Q == 1, %T == 0, %absolute <= 1, %onlyBlend <= 5, %N <= 2500,
      %onlyRank < %N, %H <= 6) { dspk.draw %deviations from -4 to -2 }
  dspk.inputs (%R == 1, %P == 2, %Q == 1, %T == 0, %C == 0, %absolute == 0, %onlyBlend <= 5,
      %N == 2100, %onlyRank == 1000, %H == 6) { dspk.draw %deviations from 1 to 2 }
  dspk.parallel (%r < %R, %q < %Q) {
    %wanted, %blend, %weight = @statistic_of(%ranks, %q, %r, %onlyRank, %onlyBlend, %onlyWeight)
    %rank, %share = index(%wanted), real(i32(%wanted) + 1) / real(%N + 1)
    %reach = %deviations * (sqrt(2048 * %share * (1 - %share)) + 1)
    %low, %high = index(i32(round(2048 * %share - %reach))), index(i32(2048 * %share + %reach))
    // The bracket's start twice, the largest key, and the columns. The rest is the bracket's end.
    %keys = dspk.scratch bits[512 * %H + 512]
    %counts = dspk.scratch i32[4, 509]
    %tops = dspk.scratch bits[509]
    %centre, %lost = @centre_of(%centres, %r)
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
      %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
          @bisect_between(%start, %end, (%i) -> min(%keys[%i], %top),
              min(index(i32(i32(%depth) * 512)), 512 * %H) + 512,
              clamp(%rank - %toStart, -2, index(%inside)) + 2, %blend, %weight)
    } else {
      %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
          @bisect(%key_at, %N, %rank, %blend, %weight)
    }
  }
}

// The state of each statistic starts as zeros. `ranges` has the least key that may have the rank,
// and how many keys are below it. `tallies` has 2048 counts of the keys from there on, in steps of
// 2^shift; then, as flipped keys, the complement of the least key past those, and the largest key.
dspk.kernel @tally_digits(%x: in real[%R, %N], %centres: in real[2, %C],
    %ranges: in i64[%R, %Q, 2], %tallies: inout i64[%R, %Q, 2050], %absolute: index, %shift: index,
    %G: index) {
  dspk.require (1 <= %G <= 65536, 0 <= %shift < 64)
  dspk.inputs (%G <= 2, %absolute <= 1, 21 <= %shift < 32)
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G), %q < %Q) {
    %bins = dspk.scratch i32[2048]
    dspk.parallel %bins[%b] = 0
    %first, %floor, %dropped = 256 * %G * %chunk, ubits(%ranges[%r, %q, 0]), ubits(%shift)
    %centre, %lost = @centre_of(%centres, %r)
    %complement, %top = max (%i < min(256 * %G, %N - %first)) {
      %key = @key_of(%x[%r, %first + %i], %centre, %lost, %absolute)
      %digit = bits(min((%key - %floor) >> %dropped, 2048))
      dspk.accumulate add 1, %bins[%digit] where (index(%digit) < 2048)
      dspk.yield %digit == 2048 and %key > %floor ? ~@flip(%key) : lowest(bits), @flip(%key)
    }
    dspk.accumulate max %complement, %tallies[%r, %q, 2048]
    dspk.accumulate max %top, %tallies[%r, %q, 2049]
    dspk.parallel %bins[%b] {
      dspk.accumulate add %bins[%b], %tallies[%r, %q, %b] where (%bins[%b] != 0)
    }
  }
}

// Narrows each range to the bin that holds the rank, and clears the tallies. `y` is right once the
// bins are single keys.
dspk.kernel @narrow_ranges(%ranges: inout i64[%R, %Q, 2], %tallies: inout i64[%R, %Q, 2050],
    %ranks: in i64[3, %Q, %T], %y: out real[%P, %Q, %R], %onlyRank: i64, %onlyWeight: real,
    %shift: index, %onlyBlend: index) {
  dspk.require (0 <= %shift < 64)
  dspk.inputs (%P <= 2, %T == 0, %onlyBlend <= 5, %shift <= 11) {
    dspk.draw %tallies from 0 to 3
    dspk.draw %onlyRank from 200 to 2000
    // Keys near 0 are those of NaN.
    dspk.parallel %ranges[%r, %q, 0] = bits(key(1.0))
  }
  dspk.parallel (%r < %R, %q < %Q) {
    %rank, %blend, %weight = @statistic_of(%ranks, %q, %r, %onlyRank, %onlyBlend, %onlyWeight)
    %floor, %below = %ranges[%r, %q, 0], %ranges[%r, %q, 1]
    %wanted, %next = %rank - %below, %rank - %below + 1
    %through = dspk.scratch i64[2048]
    dspk.parallel %through[%b] {
      %through[%b], %tallies[%r, %q, %b] = scan(add, %tallies[%r, %q, %b]), 0
    }
    // A rank's bin is the number of bins that end before it.
    %bin, %nextBin = sum (%k < 2048) (i32(%through[%k] <= %wanted), i32(%through[%k] <= %next))
    %newFloor = %floor + (i64(%bin) << %shift)
    %ranges[%r, %q, 0], %ranges[%r, %q, 1] = %newFloor, %below + %through[%bin - 1] edge zero
    %over, %top = ~bits(%tallies[%r, %q, 2048]), bits(%tallies[%r, %q, 2049])
    %nextKey = index(%nextBin) < 2048 ? ubits(bits(%floor) + %nextBin) : @unflip(min(%over, %top))
    %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
        @finish(ubits(%newFloor), %nextKey, @unflip(%top), %blend, %weight)
    %tallies[%r, %q, 2048], %tallies[%r, %q, 2049] = lowest(i64), lowest(i64)
  }
}
