// Searching an ascending array, and finding its runs of equal elements.

dspk.import "fold_functions.mlir"

// How many elements are less than each value; or with `right`, not greater. NaN is the largest.
dspk.kernel @search_sorted<number: f32 | f64 | i16 | i32 | i64>(%sorted: in number[%N, 1],
    %values: in number[%M], %places: out i64[%M], %right: index = 0, %flip: i64 = 0) {
  dspk.require (1 <= %N)
  dspk.inputs (%right <= 1)
  dspk.parallel (%run < %M ceildiv 256) {
    dspk.parallel (%i < min(256, %M - 256 * %run)) {
      %m = 256 * %run + %i
      %wanted = @flipped(key(%values[%m]), %flip)
      %precedes = (%place) -> {
        %key = @flipped(key(%sorted[%place, 0] edge clamp), %flip)
        dspk.yield %key < %wanted or (%key == %wanted and %right > 0)
      }
      %low, %span = 0, %N
      dspk.loop (%step < 64) while (%span > 1) {
        %half = %span floordiv 2
        %low = select(%precedes(%low + %half), %low + %half, %low)
        %span -= %half
      }
      %places[%m] = %low + %precedes(%low)
    }
  }
}
dspk.example @search_sorted(%sorted = [[1], [3], [3]], %values = [0, 3, 4])
    -> (%places = [0, 1, 3])

// Marks the rows that differ from the one before, in this column or an earlier one.
dspk.kernel @mark_runs<number: f32 | f64 | i32 | i64>(%x: in number[%N], %heads: inout u8[%N],
    %joins_nan: index = 1) {
  dspk.parallel %heads[%n] {
    %value, %before = %x[%n], %x[%n - 1] edge clamp
    %same = %value == %before or (isnan(%value) and isnan(%before) and %joins_nan > 0)
    %heads[%n] |= u8(%n == 0 or not %same)
  }
}

dspk.kernel @measure_runs(%starts: in i64[%R], %lengths: out i64[%R], %total: i64) plain {
  dspk.parallel %lengths[%r] = (%r + 1 < %R ? %starts[%r + 1] : %total) - %starts[%r]
}

// `through` counts the runs up to each sorted element, and `order` is a permutation.
dspk.kernel @scatter_runs(%through: in i64[%N], %order: in i64[%N], %runs: out i64[%N]) plain {
  dspk.inputs { dspk.loop %order[%n] = %N - 1 - %n }
  dspk.parallel (%n < %N) { %runs[%order[%n]] = %through[%n] - 1 }
}
