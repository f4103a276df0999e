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
