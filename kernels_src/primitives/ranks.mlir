// The ranks of statistics that skip NaN, which differ from row to row.

dspk.kernel @count_nans(%x: in real[%R, %N], %counts: inout i64[%R], %G: index) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2)
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %first = 256 * %G * %chunk
    %nans = sum (%i < min(256 * %G, %N - %first)) i32(isnan(%x[%r, %first + %i]))
    dspk.accumulate add %nans, %counts[%r]
  }
}

// The same for a few elements in each of many columns.
dspk.kernel @count_few_nans(%x: in real[%N, %R], %counts: out i64[%R]) {
  dspk.parallel %counts[%r] = sum (%i < %N) i32(isnan(%x[%i, %r]))
}

// `statisticOf` of Ranks.cpp, for the numbers of each row of N. `method` is a QuantileMethod, or 5
// for the median. The weights are the bits of an f64, or if `narrow` of an f32.
dspk.kernel @rank_numbers(%nans: in i64[%R], %fractions: in f64[%Q], %ranks: out i64[3, %Q, %R],
    %N: i64, %method: index, %narrow: index) plain {
  dspk.inputs (%method <= 5, %narrow <= 1) { dspk.draw %fractions from 0 to 1 }
  dspk.parallel (%q < %Q, %r < %R) {
    %position = f64(max(%N - %nans[%r] - 1, 0)) * %fractions[%q]
    %rank, %excess = i64(%position), %position - trunc(%position)
    %isNearer = %excess > 0.5 or %excess == 0.5 and %rank & 1 == 1
    %share = %method == 3 and %excess > 0 ? 0.5 : %excess
    %between, %weight = %share < 0.5 ? (3, %share) : (4, 1 - %share)
    %ranks[0, %q, %r] = %rank + i64(%method == 2 and %excess > 0 or %method == 4 and %isNearer)
    %ranks[1, %q, %r] =
        8 + (%method == 0 or %method == 3 ? %between : %method == 5 and %excess > 0 ? 2 : 1)
    %ranks[2, %q, %r] = %narrow > 0 ? i64(bitcast(f32(%weight), i32)) : bitcast(%weight, i64)
  }
}
