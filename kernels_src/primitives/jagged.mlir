// The steps between rows of unequal length and their elements, apart from the scans and compaction
// that do most of the work.

dspk.kernel @places_in_rows(%offsets: in i64[%R], %rows: in i64[%M], %places: out i64[%M]) plain {
  dspk.inputs { dspk.draw %rows from 0 to %R - 1 }
  dspk.parallel %places[%m] = %m - %offsets[%rows[%m]]
}

dspk.kernel @gather_elements<word: i8 | i16 | i32 | i64>(%x: in word[%R, %C], %rows: in i64[%M],
    %columns: in i64[%M], %y: out word[%M]) plain {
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
