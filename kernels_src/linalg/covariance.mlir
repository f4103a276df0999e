// Sums of products of channels, added window by window to a running total.
//
// A window is cut into slices of L samples, which are summed in parallel, and then in order. A
// total is a pair: its rounded value, and what rounding lost.
//
// Products are taken about the window's `centre`, its mean as rounded. With `rest` the mean less
// the centre, and `step` the mean less that of the n earlier samples, a window of m samples adds
// products - m rest rest' + n m / (n + m) step step' to the total.

dspk.import "../primitives/pair_functions.mlir"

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
dspk.kernel @merge_means(%first: in real[%C], %sums: in real[%S, %C], %window: out real[3, %C],
    %mean: inout real[2, %C], %count: real = 1.0, %share: real = 1.0) plain {
  dspk.parallel (%c < %C) {
    %high, %low = 0.0, 0.0
    dspk.loop (%s < %S) { %high, %low = @add_to_pair(%high, %low, %sums[%s, %c]) }
    %centre, %rest = @add_to_pair(%first[%c], 0, (%high + %low) / %count)
    %step = (%centre - %mean[0, %c]) + (%rest - %mean[1, %c])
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
dspk.func @outer(%weight, %v, %row, %i, %j) = %weight * %v[%row, %i] * %v[%row, %j]

dspk.kernel @merge_products(%products: in real[%S, %C, %C], %window: in real[3, %C],
    %total: inout real[2, %C, %C], %restWeight: real = 0.0, %stepWeight: real = 0.0) {
  dspk.parallel (%i < %C, %j < %C) where (%j <= %i) {
    %high, %low = %total[0, %i, %j], %total[1, %i, %j]
    dspk.loop (%s < %S) { %high, %low = @add_to_pair(%high, %low, %products[%s, %i, %j]) }
    %shift = @outer(%restWeight, %window, 1, %i, %j) + @outer(%stepWeight, %window, 2, %i, %j)
    %total[0, %i, %j], %total[1, %i, %j] = @add_to_pair(%high, %low, %shift)
  }
}

// Mirrors the total's lower triangle. With `meanWeight`, raw moments are summed about the mean
// too: a long sum of nearly equal terms would always round the same way.
dspk.kernel @finish_covariance(%total: in real[2, %C, %C], %mean: in real[2, %C],
    %covariance: out real[%C, %C], %meanWeight: real = 0.0, %divisor: real = 1.0) plain {
  dspk.parallel %covariance[%i, %j] {
    %p, %q = max(%i, %j), min(%i, %j)
    %central = %total[0, %p, %q] + %total[1, %p, %q]
    %covariance[%i, %j] = (%central + @outer(%meanWeight, %mean, 0, %p, %q)) / %divisor
  }
}
