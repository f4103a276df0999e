// Moving elements, of which only the width matters.

dspk.kernel @transpose<word: i8 | i16 | i32 | i64>(%x: in word[%R, %C], %y: out word[%C, %R]) {
  dspk.parallel %y[%c, %r] = %x[%r, %c]
}

// A negative index counts from the end.
dspk.kernel @gather_rows<word: i8 | i16 | i32 | i64>(%x: in word[%N, %C], %indices: in i64[%M],
    %y: out word[%M, %C]) fast rows(%x: 1, %y: 1) fast columns(%x: 0, %y: 0) {
  dspk.inputs { dspk.draw %indices from -%N to %N - 1 }
  dspk.parallel %y[%m, %c] {
    %row = index(%indices[%m])
    %y[%m, %c] = %x[%row < 0 ? %row + %N : %row, %c]
  }
}
dspk.example @gather_rows(%x = [[1, 2], [3, 4], [5, 6]], %indices = [-1, 0])
    -> (%y = [[5, 6], [1, 2]])
