// The differences between two ascending trains of samples.

// How many of `train` are under `bound`.
dspk.func @count_under(%train: in i64[%N], %bound: i64) -> index {
  %from, %to = 0, %N
  dspk.loop (%step < 31) {
    %middle = (%from + %to) floordiv 2
    %rises = %train[%middle] edge zero < %bound and %from < %to
    %from, %to = %rises ? (%middle + 1, %to) : (%from, %middle)
  }
  dspk.yield %from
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
    dspk.parallel %own[%b] = 0
    dspk.parallel (%i < min(256, %M - 256 * %group)) {
      %start = %first[256 * %group + %i] + %least
      %begin, %end = @count_under(%second, %start), @count_under(%second, %start + %D)
      dspk.loop (%j < %end - %begin) {
        dspk.accumulate add 1, %own[%bins[%second[%begin + %j] - %start]]
      }
    }
    dspk.parallel (%b < 1001) { dspk.accumulate add %own[%b], %counts[%b] }
  }
}
