// The steps between rows of unequal length and their elements, apart from the scans and compaction
// that do most of the work.

// Gives each row a team, which calls `write` with the row, a place in it, and its position.
dspk.func @each_place(%offsets, %R, %write) {
  dspk.parallel (%r < %R) {
    %first = index(%offsets[%r])
    dspk.parallel (%j < index(%offsets[%r + 1]) - %first) { %write(%r, %j, %first + %j) }
  }
}

// Rows of equal length, but for the last, which takes what is left.
dspk.func @draw_offsets(%offsets, %R, %M) {
  dspk.loop (%r < %R) { %offsets[%r] = %r * (%M floordiv %R) }
  %offsets[%R] = %M
}

dspk.kernel @number_places(%offsets: in i64[%R + 1], %rows: out i64[%M], %places: out i64[%M]) {
  dspk.inputs (1 <= %R) { @draw_offsets(%offsets, %R, %M) }
  @each_place(%offsets, %R, (%r, %j, %m) -> { %rows[%m], %places[%m] = %r, %j })
}

dspk.kernel @repeat_words<word: i16 | i32 | i64 | complex<f64>>(%x: in word[%R, 1],
    %offsets: in i64[%R + 1], %y: out word[%M]) {
  dspk.inputs (1 <= %R) { @draw_offsets(%offsets, %R, %M) }
  @each_place(%offsets, %R, (%r, %j, %m) -> { %y[%m] = %x[%r, 0] })
}
dspk.example @repeat_words(%x = [[7], [8], [9]], %offsets = [0, 2, 2, 3]) -> (%y = [7, 7, 9])

dspk.kernel @join_rows<word: i16 | i32 | i64 | complex<f64>>(%x: in word[%R, %C],
    %offsets: in i64[%R + 1], %y: out word[%M]) {
  dspk.inputs (1 <= %R, %M <= %C) { @draw_offsets(%offsets, %R, %M) }
  @each_place(%offsets, %R, (%r, %j, %m) -> { %y[%m] = %x[%r, %j] })
}

dspk.kernel @places_in_rows(%offsets: in i64[%R], %rows: in i64[%M], %places: out i64[%M]) plain {
  dspk.inputs { dspk.draw %rows from 0 to %R - 1 }
  dspk.parallel %places[%m] = %m - %offsets[%rows[%m]]
}

dspk.kernel @gather_elements<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%R, %C],
    %rows: in i64[%M], %columns: in i64[%M], %y: out word[%M]) plain {
  dspk.inputs { dspk.draw %rows from 0 to %R - 1  dspk.draw %columns from 0 to %C - 1 }
  dspk.parallel %y[%m] = %x[%rows[%m], %columns[%m]]
}

dspk.kernel @mark_nonzero<number: f32 | f64 | i32 | i64>(%x: in number[%R, %C],
    %mask: out u8[%R, %C]) plain {
  dspk.parallel %mask[%r, %c] = %x[%r, %c] != 0
}

// From positions in a row-major matrix of `width` columns.
dspk.kernel @split_positions(%positions: in i64[%M], %rows: out i64[%M], %columns: out i64[%M],
    %width: i64) plain {
  dspk.inputs { dspk.draw %positions from 0 to 1000000000000  dspk.draw %width from 1 to 100000 }
  dspk.parallel (%m < %M) {
    %rows[%m] = u64(%positions[%m]) floordiv u64(%width)
    %columns[%m] = %positions[%m] - %rows[%m] * %width
  }
}
