// Stable compaction in chunks of 256 G elements: count what each keeps, scan the counts, and write
// each chunk's elements from its offset on. A mask keeps its bytes above 0.

dspk.kernel @count_above<number: f32 | f64 | i32 | i64 | u8>(%x: in number[%N],
    %counts: out i64[%N ceildiv (256 * %G)], %threshold: number, %G: index) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2)
  dspk.parallel %counts[%chunk] = sum (%i < min(256 * %G, %N - 256 * %G * %chunk))
      i32(%x[256 * %G * %chunk + %i] > %threshold)
}

// Fills `kept` with what `entry` makes of the position and the value of each element above the
// threshold. `ends` has the prefix sums of the counts.
dspk.func @compact(%x: [%N], %ends, %kept, %threshold, %G, %entry) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2, %N <= size(%kept, 0)) unwritten (%kept) {
    %count = i64(0)
    dspk.loop (%i < %N) {
      %count += %x[%i] > %threshold
      %ends[%i floordiv (256 * %G)] = %count
    }
  }
  dspk.parallel %ends[%chunk] {
    %first, %offset = 256 * %G * %chunk, index(%ends[%chunk - 1] edge zero)
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %value = %x[%first + %i]
      %keeps = %value > %threshold
      %kept[%offset + exclusive_scan(add, i32(%keeps))] where (%keeps) = %entry(%first + %i, %value)
    }
  }
}

dspk.kernel @keep_above<number: f32 | f64 | i32 | i64>(%x: in number[%N],
    %ends: in i64[%N ceildiv (256 * %G)], %kept: out number[%M], %threshold: number, %G: index) {
  @compact(%x, %ends, %kept, %threshold, %G, (%position, %value) -> %value)
}

dspk.kernel @find_above<number: f32 | f64 | i32 | i64 | u8>(%x: in number[%N],
    %ends: in i64[%N ceildiv (256 * %G)], %positions: out i64[%M], %threshold: number, %G: index) {
  @compact(%x, %ends, %positions, %threshold, %G, (%position, %value) -> %position)
}
dspk.example @find_above(%x = [3, 0, 7, 2, 9], %ends = [3], %threshold = 2, %G = 1)
    -> (%positions = [0, 2, 4])
