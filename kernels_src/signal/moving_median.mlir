// The median of every window of W samples.

dspk.import "../primitives/order_functions.mlir"

// A sample as the median sorts it, and 1 if it is NaN. NaN, and all before `from`, sort last.
dspk.func @sortable(%x, %t, %from, %c) {
  %sample = %x[%t, %c] edge zero where (%t >= %from)
  dspk.yield isnan(%sample) or %t < %from ? inf : %sample, index(isnan(%sample))
}

// Each of B blocks of L outputs keeps its window in `sorted`. A step takes the oldest sample out
// and puts the newest in, in one pass without branches.
dspk.kernel @moving_median(%x: in real[%T, %C], %y: out real[%T - %W + 1, %C],
    %sorted: out real[%B, %W, %C], %L: index)
    fast across_channels(%x: 1, %y: 1, %sorted: 2) fast across_blocks(%x: 0, %y: 0, %sorted: 0) {
  dspk.require (1 <= %W)
  dspk.inputs (1 <= %L, %B == (%T - %W + 1) ceildiv %L)
  dspk.parallel (%b < %B, %c < %C) {
    %first, %nans = %b * %L, 0
    dspk.loop %sorted[%b, %n, %c] = inf
    dspk.loop (%i < %L + %W - 1) {
      %new, %entering = @sortable(%x, %first + %i, %first, %c)
      %old, %leaving = @sortable(%x, %first + %i - %W, %first, %c)
      // `kept` is the window without `old`, and `below` its element before.
      %here, %below = %sorted[%b, 0, %c], -inf
      dspk.loop (%k < %W - 1) {
        %above = %sorted[%b, %k + 1, %c]
        %kept = %here < %old ? %here : %above
        %sorted[%b, %k, %c] = @smaller(@larger(%below, %new), %kept)
        %here, %below = %above, %kept
      }
      %sorted[%b, %W - 1, %c] = @larger(%below, %new)
      %nans += %entering - %leaving
      %lower, %upper = %sorted[%b, (%W - 1) floordiv 2, %c], %sorted[%b, %W floordiv 2, %c]
      %median = %W mod 2 == 1 ? %lower : (%lower + %upper) * 0.5
      %y[%first + %i - %W + 1, %c] edge drop where (%i >= %W - 1) = %nans > 0 ? nan : %median
    }
  }
}
