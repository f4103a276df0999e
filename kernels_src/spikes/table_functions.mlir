// Reading indices from tables.

dspk.func @at(%table: in i32[%N], %row: index) -> index {
  %stored = dspk.load %table[%row]
  %number = dspk.cast %stored to index
  dspk.yield %number
}

dspk.func @listed(%table: in i32[%R, %N], %row: index, %column: index) -> index {
  %stored = dspk.load %table[%row, %column]
  %number = dspk.cast %stored to index
  dspk.yield %number
}

// For `dspk.inputs`: cuts `total` rows into runs.
dspk.func @draw_bounds(%bounds: inout i32[%N], %total: index) {
  dspk.loop (%n < %N) {
    dspk.draw %bounds[%n] from %total * %n floordiv %N to %total * (%n + 1) floordiv %N
  }
}
