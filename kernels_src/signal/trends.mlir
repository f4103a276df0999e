// Fitting lines and polynomials by least squares. Sums are in f64, since what is left once a trend
// is removed may be tiny beside it.

// Where a segment begins and how long it is, and the same for one of its K pieces, counting from
// the segment's start. `breaks` has the starts of all segments but the first.
dspk.func @piece(%breaks: [%B], %T, %g, %k, %K) {
  %begin = index(%breaks[%g - 1] edge zero)
  %length = (%g < %B ? index(%breaks[%g]) : %T) - %begin
  %each = %length ceildiv %K
  dspk.yield %begin, %length, %k * %each, min(%each, %length - %k * %each)
}

dspk.func @draw_breaks(%breaks: [%B], %T) {
  dspk.loop %breaks[%g] = (%g + 1) * %T floordiv (%B + 1)
}

// Of each piece, the sum of the samples and that of their products with the time from the middle of
// the segment. The segment's first sample is taken off all.
dspk.kernel @trend_sums(%x: in real[%T, %C], %breaks: in i64[%B], %sums: out f64[2, %B + 1, %K, %C])
    fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.inputs (%B < %T) { @draw_breaks(%breaks, %T) }
  dspk.parallel (%g < %B + 1, %k < %K, %c < %C) {
    %begin, %length, %skip, %count = @piece(%breaks, %T, %g, %k, %K)
    %level, %start = f64(%x[%begin, %c]), f64(%skip) - f64(%length - 1) / 2
    %sums[0, %g, %k, %c], %sums[1, %g, %k, %c] = sum (%i < %count) {
      %sample = %x[%begin + %skip + %i, %c] - %level
      dspk.yield %sample, %sample * (%start + f64(i32(%i)))
    }
  }
}

// The level at each segment's middle, and its slope, which is 0 unless it is `linear`.
dspk.kernel @trend_lines(%x: in real[%T, %C], %breaks: in i64[%B], %sums: in f64[2, %B + 1, %K, %C],
    %lines: out f64[2, %B + 1, %C], %linear: index) plain {
  dspk.inputs (%B < %T, %linear <= 1) { @draw_breaks(%breaks, %T) }
  dspk.parallel (%g < %B + 1, %c < %C) {
    %begin, %length, %skip, %count = @piece(%breaks, %T, %g, 0, 1)
    %total, %moment = sum (%k < %K) (%sums[0, %g, %k, %c], %sums[1, %g, %k, %c])
    %n = f64(%length)
    %lines[0, %g, %c] = %x[%begin, %c] + %total / %n
    %lines[1, %g, %c] = %linear > 0 and %length > 1 ? 12 * %moment / (%n * (%n * %n - 1)) : 0
  }
}

dspk.kernel @subtract_trends(%x: in real[%T, %C], %breaks: in i64[%B],
    %lines: in f64[2, %B + 1, %C], %y: out real[%T, %C], %K: index, %H: index)
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0, %H = 1) {
  dspk.require (1 <= %K, 1 <= %H)
  dspk.inputs (%B < %T) { @draw_breaks(%breaks, %T) }
  dspk.parallel (%g < %B + 1, %k < %K, %group < %C ceildiv %H) {
    %begin, %length, %skip, %count = @piece(%breaks, %T, %g, %k, %K)
    %start = f64(%skip) - f64(%length - 1) / 2
    dspk.parallel (%i < %count, %h < min(%H, %C - %group * %H)) {
      %t, %c = %begin + %skip + %i, %group * %H + %h
      %time = %start + f64(i32(%i))
      %y[%t, %c] = real(%x[%t, %c] - %lines[0, %g, %c] - %lines[1, %g, %c] * %time)
    }
  }
}

// The products of E small matrices with as many stretches of the signal: to find the polynomials
// that fit its ends, and to evaluate them.
dspk.kernel @fit_ends(%basis: in f64[%P, %W], %ends: in real[%E, %W, %C],
    %weights: out f64[%E, %P, %C]) plain {
  dspk.parallel %weights[%e, %p, %c] = sum (%t < %W) %basis[%p, %t] * %ends[%e, %t, %c]
}
dspk.kernel @evaluate_ends(%values: in f64[%E, %P, %H], %weights: in f64[%E, %P, %C],
    %ends: out real[%E, %H, %C]) plain {
  dspk.parallel %ends[%e, %t, %c] = real(sum (%p < %P) %values[%e, %p, %t] * %weights[%e, %p, %c])
}
