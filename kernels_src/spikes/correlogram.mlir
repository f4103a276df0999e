// The differences between two ascending trains of samples.

// How many of `train` are under `bound`.
dspk.func @count_under(%train: in i64[%N], %bound: i64) -> index {
  %start = dspk.index 0
  %low, %high = dspk.loop (%step < 31) carry (%from = %start, %to = %N) {
    %middle = dspk.index (%from + %to) floordiv 2
    %sample = dspk.load %train[%middle] edge zero
    %isUnder = dspk.compare lt %sample, %bound
    %rises = dspk.test (%isUnder == 1, %from < %to)
    %above = dspk.index %middle + 1
    %nextFrom = arith.select %rises, %above, %from : index
    %nextTo = arith.select %rises, %to, %middle : index
    dspk.yield %nextFrom, %nextTo
  }
  dspk.yield %low
}

// Counts each pair in the bin that `bins` gives its difference, from `least` on.
dspk.kernel @count_pairs(%first: in i64[%M], %second: in i64[%N], %bins: in i32[%D],
                         %counts: inout i64[1001], %least: i64) {
  dspk.inputs {
    dspk.loop (%n < %N) { dspk.draw %second[%n] from 3 * %n to 3 * %n + 3 }
    dspk.draw %first from 0 to 3 * %N
    dspk.draw %bins from 0 to 1000
    dspk.draw %least from -%D to 0
  }
  dspk.parallel (%group < %M ceildiv 256) {
    %own = dspk.scratch i32[1001]
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    dspk.parallel (%b < 1001) { dspk.store %zero, %own[%b] }
    dspk.parallel (%i < min(256, %M - 256 * %group)) {
      %sample = dspk.load %first[256 * %group + %i]
      %start = arith.addi %sample, %least : i64
      %span = dspk.cast %D to i64
      %stop = arith.addi %start, %span : i64
      %begin = dspk.call @count_under(%second, %start) -> index
      %end = dspk.call @count_under(%second, %stop) -> index
      dspk.loop (%j < %end - %begin) {
        %other = dspk.load %second[%begin + %j]
        %gap = arith.subi %other, %start : i64
        %d = dspk.cast %gap to index
        %stored = dspk.load %bins[%d]
        %bin = dspk.cast %stored to index
        dspk.accumulate add %one, %own[%bin]
      }
    }
    dspk.parallel (%b < 1001) {
      %count = dspk.load %own[%b]
      %wide = dspk.cast %count to i64
      dspk.accumulate add %wide, %counts[%b]
    }
  }
}
