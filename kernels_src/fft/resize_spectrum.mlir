// Keeps the frequencies up to `highest` of a spectrum of N bins, each times its weight if there are
// any. The highest has a scale of its own.
//
// With `twoSided`, their negatives end each row of `y`. Without it, a weight is the mean of those
// of a frequency and of its negative.
dspk.kernel @resize_spectrum(%x: in complex[%R, %T], %weights: in complex[%W],
    %y: out complex[%R, %M], %N: index, %highest: index, %twoSided: index, %scale: real,
    %endScale: real) {
  dspk.parallel %y[%r, %k] {
    %negative = %k - %M + %N
    %low = %x[%r, %k] edge zero where (%k <= %highest)
    %high = %x[%r, %negative] edge zero where (%twoSided > 0, %M - %k <= %highest)
    if (%W > 0) {
      %own = %weights[%k] edge zero
      %low *= %twoSided > 0 or %k == 0 ? %own : (%own + %weights[%N - %k] edge zero) / 2
      %high *= %weights[%negative] edge zero
    }
    %isEnd = %k == %highest or (%twoSided > 0 and %M - %k == %highest)
    %y[%r, %k] = (%low + %high) * (%isEnd ? %endScale : %scale)
  }
}
