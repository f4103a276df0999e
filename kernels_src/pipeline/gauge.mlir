dspk.tunable @rows [64] "More take fewer atomic steps, and fewer threads."

// Raises `sizes` to the largest distance from zero, and from its level, of each channel of a
// time-major window. They are the bits of floats, which without a sign order as integers do.
dspk.kernel @measure_channels(%x: in f32[%T, %C], %levels: in f32[%C], %sizes: inout i32[2, %C],
    %L: @rows) {
  dspk.parallel (%part < %T ceildiv %L, %c < %C) {
    %level, %peak, %swing = %levels[%c], i32(0), i32(0)
    dspk.loop (%i < %L) {
      %sample = %x[%part * %L + %i, %c] edge clamp
      %peak = max(%peak, bitcast(abs(%sample), i32))
      %swing = max(%swing, bitcast(abs(%sample - %level), i32))
    }
    dspk.accumulate max %peak, %sizes[0, %c]
    dspk.accumulate max %swing, %sizes[1, %c]
  }
}
