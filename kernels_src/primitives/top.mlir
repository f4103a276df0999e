// The K largest or smallest elements of each row, in the row's order, given the last of them: all
// that beat it, and the first of those that tie with it. A chunk has 256 elements.

dspk.import "sort_functions.mlir"

// The floats are given as their bits, which no device flushes to zero.
dspk.func @contest(%value, %last, %largest) {
  %key = @signed_order(%value, @infinity_like(%value), 0)
  %bar = @signed_order(%last, @infinity_like(%last), 0)
  dspk.yield %largest > 0 ? %key > %bar : %key < %bar, %key == %bar
}

// Each chunk's count of winners, and then each one's count of ties.
dspk.kernel @count_winners(%x: in bits[%R, %N], %lasts: in bits[%R],
    %counts: out i64[%R, 2, %N ceildiv 256], %largest: index) {
  dspk.inputs (%largest <= 1) { dspk.draw %x }
  dspk.parallel (%r < %R, %chunk < %N ceildiv 256) {
    %wins, %ties = sum (%i < min(256, %N - 256 * %chunk)) {
      %isAhead, %isLevel = @contest(%x[%r, 256 * %chunk + %i], %lasts[%r], %largest)
      dspk.yield i32(%isAhead), i32(%isLevel)
    }
    %counts[%r, 0, %chunk], %counts[%r, 1, %chunk] = %wins, %ties
  }
}

// `offsets` are the sums of the counts before each, so ties follow all winners. Most chunks have
// neither, and are not read.
dspk.kernel @collect_winners(%x: in bits[%R, %N], %lasts: in bits[%R],
    %counts: in i64[%R, 2, %N ceildiv 256], %offsets: in i64[%R, 2, %N ceildiv 256],
    %values: out bits[%R, %K], %positions: out i64[%R, %K], %largest: index) {
  dspk.inputs (%R == 1, %N <= 256, %K == %N, %largest == 1) {
    dspk.draw %x from 1 to 99
    dspk.draw %lasts from 0 to 0
    dspk.draw %counts from 1 to 1
    dspk.draw %offsets from 0 to 0
  }
  dspk.parallel (%r < %R, %chunk < %N ceildiv 256) {
    %ofWins, %ofTies = %offsets[%r, 0, %chunk], %offsets[%r, 1, %chunk]
    %isWanted = %counts[%r, 0, %chunk] > 0 or %counts[%r, 1, %chunk] > 0 and %ofTies < i64(%K)
    dspk.parallel (%i < (%isWanted ? min(256, %N - 256 * %chunk) : 0)) {
      %value = %x[%r, 256 * %chunk + %i]
      %isAhead, %isLevel = @contest(%value, %lasts[%r], %largest)
      %before = exclusive_scan(add, i32(i32(%isAhead) + (i32(%isLevel) << 16)))
      %place = %isAhead ? %ofWins + (%before & 0xFFFF) : %ofTies + (%before >> 16)
      if (%isAhead or %isLevel) {
        %values[%r, %place] edge drop, %positions[%r, %place] edge drop = %value, 256 * %chunk + %i
      }
    }
  }
}
