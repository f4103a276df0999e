// Stable compaction in chunks of 256 G elements: count what each keeps, scan the counts, and write
// each chunk's elements from its offset on. A mask keeps its bytes above 0.

dspk.kernel @count_above<number: f32 | f64 | i16 | i32 | i64 | u8>(%x: in number[%N],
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

dspk.kernel @keep_above<number: f32 | f64 | i16 | i32 | i64>(%x: in number[%N],
    %ends: in i64[%N ceildiv (256 * %G)], %kept: out number[%M], %threshold: number, %G: index) {
  @compact(%x, %ends, %kept, %threshold, %G, (%position, %value) -> %value)
}

dspk.kernel @find_above<number: f32 | f64 | i16 | i32 | i64 | u8>(%x: in number[%N],
    %ends: in i64[%N ceildiv (256 * %G)], %positions: out i64[%M], %threshold: number, %G: index) {
  @compact(%x, %ends, %positions, %threshold, %G, (%position, %value) -> %position)
}
dspk.example @find_above(%x = [3, 0, 7, 2, 9], %ends = [3], %threshold = 2, %G = 1)
    -> (%positions = [0, 2, 4])

// A core scans slowly. So it makes a bit of each element, and then visits those that are set.
dspk.kernel @mark_above<number: f32 | f64 | i16 | i32 | i64 | u8>(%x: in number[%N],
    %marks: out u32[2 * (%N ceildiv 64)], %threshold: number) {
  dspk.parallel %marks[%w] =
      u32(sum (%j < 32) i32(select(32 * %w + %j < %N and %x[32 * %w + %j] edge zero > %threshold,
          i32(1) << i32(%j), 0)))
}

// Two words of marks are read as one, so a chunk has 4 G.
dspk.kernel @count_marks(%marks: in u64[%W], %counts: out i64[%W ceildiv (4 * %G)], %G: index) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2)
  dspk.parallel %counts[%chunk] =
      sum (%w < min(4 * %G, %W - 4 * %G * %chunk)) i64(popcount(%marks[4 * %G * %chunk + %w]))
}

// Fills `kept` with what `entry` makes of the position of each mark.
dspk.func @visit_marks(%marks: [%W], %ends, %kept, %G, %entry) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2, 64 * %W <= size(%kept, 0)) unwritten (%kept) {
    %count = i64(0)
    dspk.loop (%w < %W) {
      %count += i64(popcount(%marks[%w]))
      %ends[%w floordiv (4 * %G)] = %count
    }
  }
  dspk.parallel %ends[%chunk] {
    dspk.parallel (%once < 1) {
      %next = index(%ends[%chunk - 1] edge zero)
      dspk.loop (%w < min(4 * %G, %W - 4 * %G * %chunk)) {
        %left, %first = %marks[4 * %G * %chunk + %w], 64 * (4 * %G * %chunk + %w)
        dspk.loop (%k < index(popcount(%left))) {
          %kept[%next] = %entry(%first + index(ctz(%left)))
          %left, %next = %left & (%left - 1), %next + 1
        }
      }
    }
  }
}

dspk.kernel @find_marks(%marks: in u64[%W], %ends: in i64[%W ceildiv (4 * %G)],
    %positions: out i64[%M], %G: index) plain {
  @visit_marks(%marks, %ends, %positions, %G, (%position) -> %position)
}

dspk.kernel @keep_marked<word: i8 | i16 | i32 | i64 | complex<f64>>(%x: in word[%N],
    %marks: in u64[%W], %ends: in i64[%W ceildiv (4 * %G)], %kept: out word[%M], %G: index) plain {
  @visit_marks(%marks, %ends, %kept, %G, (%position) -> %x[%position] edge zero)
}
