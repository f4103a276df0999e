// Sums of products of channels, added window by window to a running total.
//
// A window is cut into slices of L samples, which are summed in parallel, and then as pairs. A
// total is a pair too: its rounded value, and what rounding lost.
//
// Products are taken about the window's `centre`, its mean as rounded. With `rest` the mean less
// the centre, and `step` the mean less that of the n earlier samples, a window of m samples adds
// products - m rest rest' + n m / (n + m) step step' to the total.

dspk.import "../primitives/pair_functions.mlir"

dspk.func @add_pairs(%high, %low, %otherHigh, %otherLow) identity (0, 0) commutative =
    @add_to_pair(%high, %low + %otherLow, %otherHigh)

// Each slice's sum, less the window's first sample so that an offset costs no digits.
dspk.kernel @slice_sums(%x: in real[%T, %C], %sums: out real[%T ceildiv %L, %C], %L: index)
    fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.require (1 <= %L)
  dspk.parallel %sums[%s, %c] {
    %first = %x[0, %c]
    %sums[%s, %c] = sum (%t < min(%L, %T - %s * %L)) (%x[%s * %L + %t, %c] - %first)
  }
}

// Finds the window's centre, rest and step, and moves the running mean by `share` of the step.
// With a share of 1, the mean need not have been set.
dspk.kernel @merge_means(%x: in real[%T, %C], %sums: in real[%S, %C], %window: out real[3, %C],
    %mean: inout real[2, %C], %count: real = 1.0, %share: real = 1.0)
    fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.parallel (%c < %C) {
    %high, %low = reduce @add_pairs (%s < %S) (%sums[%s, %c], real(0))
    %centre, %rest = @add_to_pair(%x[0, %c] edge zero, 0, (%high + %low) / %count)
    %step = %share == 1 ? %centre : (%centre - %mean[0, %c]) + (%rest - %mean[1, %c])
    %window[0, %c], %window[1, %c], %window[2, %c] = %centre, %rest, %step
    // The first window's step is the whole offset, too large to hold the rest.
    %from, %by = %share == 1 ? (%centre, %rest) : (%mean[0, %c], fma(%step, %share, %mean[1, %c]))
    %mean[0, %c], %mean[1, %c] = @add_to_pair(%from, 0, %by)
  }
}

// The lower triangle of each slice's products. `x` and `y` are the same window, given twice so
// that a schedule can stage each side. Slices of 32 G samples start as aligned as the window.
dspk.kernel @slice_products(%x: in real[%T, %C], %y: in real[%T, %C], %centre: in real[%C],
    %products: out real[%T ceildiv (32 * %G), %C, %C], %G: index)
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 3) unwritten (%products)
  %L = 32 * %G
  dspk.parallel %products[%s, %i, %j] where (%j <= %i) = sum (%t < min(%L, %T - %s * %L))
      (%x[%s * %L + %t, %i] - %centre[%i]) * (%y[%s * %L + %t, %j] - %centre[%j])
}

// The weight comes first, so that 0 gives 0 even where the product of the elements would overflow.
dspk.func @outer(%weight, %v, %i, %j) = %weight * %v[%i] * %v[%j]

// The pair that is `shift` and an element of each slice's products.
dspk.func @add_slices(%products: [%S, %C, %C], %i, %j, %shift) {
  %high, %low = reduce @add_pairs (%s < %S) (%products[%s, %i, %j], real(0))
  dspk.yield @add_to_pair(%high, %low, %shift)
}

dspk.kernel @merge_products(%products: in real[%S, %C, %C], %rest: in real[%C], %step: in real[%C],
    %total: inout real[2, %C, %C], %restWeight: real = 0.0, %stepWeight: real = 0.0) {
  dspk.parallel (%i < %C, %j < %C) where (%j <= %i) {
    %shift = @outer(%restWeight, %rest, %i, %j) + @outer(%stepWeight, %step, %i, %j)
    %high, %low = @add_slices(%products, %i, %j, %shift)
    %total[0, %i, %j], %total[1, %i, %j] =
        @add_pairs(%total[0, %i, %j], %total[1, %i, %j], %high, %low)
  }
}

// Sums the lower triangles of a total, or of a single window's slices, and mirrors the result. With
// `meanWeight`, raw moments are summed about the mean too: a long sum of nearly equal terms would
// always round the same way.
dspk.kernel @finish_covariance(%products: in real[%S, %C, %C], %rest: in real[%C],
    %mean: in real[%C], %covariance: out real[%C, %C], %restWeight: real = 0.0,
    %meanWeight: real = 0.0, %divisor: real = 1.0) {
  dspk.parallel (%i < %C, %j < %C) where (%j <= %i) {
    %high, %low = @add_slices(%products, %i, %j, @outer(%restWeight, %rest, %i, %j))
    %value = (%high + %low + @outer(%meanWeight, %mean, %i, %j)) / %divisor
    %covariance[%i, %j], %covariance[%j, %i] = %value, %value
  }
}

// A covariance over the product of its channels' deviations, kept within 1 as NumPy does.
dspk.kernel @normalize_covariance(%covariance: in real[%C, %C], %variances: in real[%C],
    %correlation: out real[%C, %C]) {
  dspk.inputs { dspk.draw %variances from 1 to 2 }
  dspk.parallel %correlation[%i, %j] {
    %ratio = %covariance[%i, %j] / (sqrt(%variances[%i]) * sqrt(%variances[%j]))
    %correlation[%i, %j] = select(%i == %j and %ratio > 0, 1, clamp(%ratio, -1, 1))
  }
}
