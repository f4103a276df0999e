// Stable compaction in chunks of 256 G elements: count what each keeps, scan
// the counts, and write each chunk's elements from its offset on. A mask keeps
// its bytes above 0.

dspk.kernel @count_above<number: f32 | f64 | i32 | i64 | u8>(
    %x: in number[%N], %counts: out i64[%N ceildiv (256 * %G)],
    %threshold: number, %G: index) {
  dspk.require (1 <= %G, %G <= 65536)
  dspk.inputs (%G <= 2)
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    %first = dspk.index 256 * %G * %chunk
    %count = dspk.reduce add (%i < min(256 * %G, %N - %first)) {
      %value = dspk.load %x[%first + %i]
      %keeps = dspk.compare gt %value, %threshold
      %one = dspk.cast %keeps to i32
      dspk.yield %one
    }
    %wide = dspk.cast %count to i64
    dspk.store %wide, %counts[%chunk]
  }
}

// `ends` has the prefix sums of the counts.
dspk.kernel @keep_above<number: f32 | f64 | i32 | i64>(
    %x: in number[%N], %ends: in i64[%N ceildiv (256 * %G)],
    %kept: out number[%M], %threshold: number, %G: index) {
  dspk.require (1 <= %G, %G <= 65536)
  dspk.inputs (%G <= 2, %N <= %M) unwritten (%kept) {
    %none = arith.constant 0 : i64
    %total = dspk.loop (%i < %N) carry (%before = %none) {
      %value = dspk.load %x[%i]
      %keeps = dspk.compare gt %value, %threshold
      %one = dspk.cast %keeps to i64
      %through = arith.addi %before, %one : i64
      dspk.store %through, %ends[%i floordiv (256 * %G)]
      dspk.yield %through
    }
  }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    %first = dspk.index 256 * %G * %chunk
    %stored = dspk.load %ends[%chunk - 1] edge zero
    %offset = dspk.cast %stored to index
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %value = dspk.load %x[%first + %i]
      %keeps = dspk.compare gt %value, %threshold
      %one = dspk.cast %keeps to i32
      %earlier = dspk.scan exclusive add %one
      %rank = dspk.cast %earlier to index
      dspk.store %value, %kept[%offset + %rank] where (%keeps == 1)
    }
  }
}

dspk.kernel @find_above<number: f32 | f64 | i32 | i64 | u8>(
    %x: in number[%N], %ends: in i64[%N ceildiv (256 * %G)],
    %positions: out i64[%M], %threshold: number, %G: index) {
  dspk.require (1 <= %G, %G <= 65536)
  dspk.inputs (%G <= 2, %N <= %M) unwritten (%positions) {
    %none = arith.constant 0 : i64
    %total = dspk.loop (%i < %N) carry (%before = %none) {
      %value = dspk.load %x[%i]
      %keeps = dspk.compare gt %value, %threshold
      %one = dspk.cast %keeps to i64
      %through = arith.addi %before, %one : i64
      dspk.store %through, %ends[%i floordiv (256 * %G)]
      dspk.yield %through
    }
  }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    %first = dspk.index 256 * %G * %chunk
    %stored = dspk.load %ends[%chunk - 1] edge zero
    %offset = dspk.cast %stored to index
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %here = dspk.index %first + %i
      %value = dspk.load %x[%here]
      %keeps = dspk.compare gt %value, %threshold
      %one = dspk.cast %keeps to i32
      %earlier = dspk.scan exclusive add %one
      %rank = dspk.cast %earlier to index
      %position = dspk.cast %here to i64
      dspk.store %position, %positions[%offset + %rank] where (%keeps == 1)
    }
  }
}

dspk.example @find_above(%x = [3, 0, 7, 2, 9], %ends = [3], %threshold = 2, %G = 1)
    -> (%positions = [0, 2, 4])
