// Cutting signals into frames, and averaging the frames' power.

// The sum of `term(n)` for n below W, 4096 at a time, since a long sum's terms all round one way.
dspk.func @long_sum(%W, %term) {
  %sum = 0.0
  dspk.loop (%run < %W ceildiv 4096) {
    %sum += sum (%i < min(4096, %W - 4096 * %run)) %term(4096 * %run + %i)
  }
  dspk.yield %sum
}

// Frame f has W samples from first + f hop on, times the window, and then zeros. `fitted` is how
// many terms of a fitted line are subtracted: 0, 1 for the mean, or 2.
dspk.kernel @cut_frames(%x: in real[%R, %T], %window: in real[%W], %y: out real[%R, %F, %N],
    %first: index, %hop: index, %fitted: index) {
  dspk.parallel (%r < %R, %f < %F) {
    %start, %count, %fits = %first + %f * %hop, real(%W), %W * min(%fitted, 1)
    %sample = (%n) -> %x[%r, %start + %n] edge zero
    // The fit is to the differences from a rough mean, whose sums round less. A long frame's
    // spectrum shows a smaller error, so its mean is taken twice.
    %pivot = 0.0
    dspk.loop (%pass < min(%fits ceildiv 4096, 2)) {
      %pivot += @long_sum(%W, (%n) -> %sample(%n) - %pivot) / %count
    }
    %mean = @long_sum(%fits, (%n) -> %sample(%n) - %pivot) / %count
    %moment = @long_sum(%W * (%fitted floordiv 2),
        (%n) -> (%sample(%n) - %pivot - %mean) * (2 * %n - %W + 1))
    // The squares of the places add up to (W W - 1) W / 3.
    %slope = %fitted == 2 and %W > 1 ? %moment / ((%count ** 3 - %count) / 3) : 0
    dspk.parallel %y[%r, %f, %n] = (%x[%r, %start + %n] edge zero where (%n < %W) - %pivot
        - fma(%slope, 2 * %n - %W + 1, %mean)) * %window[%n] edge zero
  }
}

// Adds the power of frame f to the sums of group f mod G.
dspk.kernel @add_power(%z: in complex[%R, %F, %K], %sums: inout real[%R, %G, %K]) {
  dspk.parallel %sums[%r, %g, %k] +=
      sum (%i < %F ceildiv %G) norm(%z[%r, %i * %G + %g, %k] edge zero)
}

// Adds up the groups. Bins 1 to `mirrored` also stand for their negatives.
dspk.kernel @total_power(%sums: in real[%R, %G, %K], %y: out real[%R, %K], %mirrored: index,
    %scale: real) plain {
  dspk.parallel %y[%r, %k] =
      (sum (%g < %G) %sums[%r, %g, %k]) * %scale * (1 <= %k <= %mirrored ? 2 : 1)
}
