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

// The same where rows are too short for a vector.
dspk.kernel @gather_words<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%A, %N, %C],
    %indices: in i64[%M], %y: out word[%A, %M, %C]) plain {
  dspk.require (1 <= %C)
  dspk.inputs { dspk.draw %indices from -%N to %N - 1 }
  dspk.parallel (%a < %A, %run < %M ceildiv 256) {
    dspk.parallel (%m < min(256, %M - 256 * %run)) {
      %place = @place_of(%indices[256 * %run + %m], %N)
      %y[%a, 256 * %run + %m, 0] = %x[%a, %place, 0]
      dspk.loop (%c < %C - 1) { %y[%a, 256 * %run + %m, %c + 1] = %x[%a, %place, %c + 1] }
    }
  }
}
