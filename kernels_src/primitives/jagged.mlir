// The steps between rows of unequal length and their elements, apart from the
// scans and compaction that do most of the work.

// The place of each element in its row.
dspk.kernel @places_in_rows(%offsets: in i64[%R], %rows: in i64[%M],
                            %places: out i64[%M]) plain {
  dspk.inputs { dspk.draw %rows from 0 to %R - 1 }
  dspk.parallel (%m < %M) {
    %stored = dspk.load %rows[%m]
    %row = dspk.cast %stored to index
    %offset = dspk.load %offsets[%row]
    %position = dspk.cast %m to i64
    %place = arith.subi %position, %offset : i64
    dspk.store %place, %places[%m]
  }
}

dspk.kernel @gather_elements<word: i8 | i16 | i32 | i64>(
    %x: in word[%R, %C], %rows: in i64[%M], %columns: in i64[%M],
    %y: out word[%M]) plain {
  dspk.inputs {
    dspk.draw %rows from 0 to %R - 1
    dspk.draw %columns from 0 to %C - 1
  }
  dspk.parallel (%m < %M) {
    %storedRow = dspk.load %rows[%m]
    %storedColumn = dspk.load %columns[%m]
    %row = dspk.cast %storedRow to index
    %column = dspk.cast %storedColumn to index
    %value = dspk.load %x[%row, %column]
    dspk.store %value, %y[%m]
  }
}

dspk.kernel @mark_nonzero<number: f32 | f64 | i32 | i64>(
    %x: in number[%R, %C], %mask: out u8[%R, %C]) plain {
  dspk.parallel (%r < %R, %c < %C) {
    %nothing = arith.constant 0 : i32
    %zero = dspk.cast %nothing to number
    %value = dspk.load %x[%r, %c]
    %differs = dspk.compare ne %value, %zero
    %mark = dspk.cast %differs to u8
    dspk.store %mark, %mask[%r, %c]
  }
}

// From positions in a row-major matrix of `width` columns.
dspk.kernel @split_positions(%positions: in i64[%M], %rows: out i64[%M],
                             %columns: out i64[%M], %width: i64) plain {
  dspk.inputs {
    dspk.draw %positions from 0 to 1000000000000
    dspk.draw %width from 1 to 100000
  }
  dspk.parallel (%m < %M) {
    %position = dspk.load %positions[%m]
    %row = arith.divui %position, %width : i64
    %start = arith.muli %row, %width : i64
    %column = arith.subi %position, %start : i64
    dspk.store %row, %rows[%m]
    dspk.store %column, %columns[%m]
  }
}
