// For `dspk.inputs`: cuts `total` rows into runs.
dspk.func @draw_bounds(%bounds: inout i32[%N], %total: index) {
  dspk.loop (%n < %N) {
    dspk.draw %bounds[%n] from %total * %n floordiv %N to %total * (%n + 1) floordiv %N
  }
}
