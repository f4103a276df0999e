// Moving elements, of which only the width matters.

dspk.kernel @transpose<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%R, %C],
    %y: out word[%C, %R]) {
  dspk.parallel %y[%c, %r] = %x[%r, %c]
}

// A negative index counts from the end.
dspk.func @place_of(%index, %N) = index(%index < 0 ? %index + %N : %index)

dspk.kernel @gather_rows<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%A, %N, %C],
    %indices: in i64[%M], %y: out word[%A, %M, %C]) {
  dspk.inputs { dspk.draw %indices from -%N to %N - 1 }
  dspk.parallel %y[%a, %m, %c] = %x[%a, @place_of(%indices[%m], %N), %c]
}
dspk.example @gather_rows(%x = [[[1, 2], [3, 4], [5, 6]]], %indices = [-1, 0])
    -> (%y = [[[5, 6], [1, 2]]])

// The same for rows of one element, and then `x` may have any strides.
dspk.kernel @gather_words<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%A, %N, 1],
    %indices: in i64[%M], %y: out word[%A, %M]) {
  dspk.inputs { dspk.draw %indices from -%N to %N - 1 }
  dspk.parallel %y[%a, %m] = %x[%a, @place_of(%indices[%m], %N), 0] edge clamp
}

// By positions in the row-major order of `x`.
dspk.kernel @gather_flat<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%A, %R, %C],
    %positions: in i64[%M], %y: out word[%M]) plain {
  dspk.inputs { dspk.draw %positions from 0 to %A * %R * %C - 1 }
  dspk.parallel %y[%m] {
    %position = index(%positions[%m])
    %row = %position floordiv %C
    %y[%m] = %x[%row floordiv %R, %row mod %R, %position mod %C]
  }
}
