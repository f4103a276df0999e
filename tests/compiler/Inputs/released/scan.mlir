// Prefix sums along rows, in chunks of 256 G elements. One launch sums each
// chunk, those sums are scanned in turn, and a last launch starts each chunk
// from the sum of all before it. So no workgroup waits for another.

// `through` has the sum up to the end of each chunk. The last is not needed.
dspk.kernel @prefix_sum<number: f32 | f64 | i32 | i64>(
    %x: in number[%R, %N], %through: in number[%R, %B], %y: out number[%R, %N],
    %G: index, %exclusive: index = 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2, %exclusive <= 1)
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %first = dspk.index 256 * %G * %chunk
    %base = dspk.load %through[%r, %chunk - 1] edge zero
    %omitsOwn = dspk.test (%exclusive > 0)
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %term = dspk.load %x[%r, %first + %i]
      %earlier = dspk.scan exclusive add %term
      %withOwn = dspk.combine add %earlier, %term
      %within = arith.select %omitsOwn, %earlier, %withOwn
          : !dspk.generic<"number">
      %sum = dspk.combine add %base, %within
      dspk.store %sum, %y[%r, %first + %i]
    }
  }
}

dspk.example @prefix_sum(%x = [[3, 1, 4, 1]], %through = [[]], %G = 1)
    -> (%y = [[3, 4, 8, 9]])

// Whether a segment starts in each chunk, and the sum from the last start on.
dspk.kernel @segment_tails<number: f32 | f64 | i32 | i64>(
    %x: in number[%R, %N], %starts: in u8[%R, %N],
    %tails: out number[%R, %N ceildiv (256 * %G)],
    %restarts: out u8[%R, %N ceildiv (256 * %G)], %G: index) {
  dspk.require (1 <= %G, %G <= 65536)
  dspk.inputs (%G <= 2) { dspk.draw %starts from 0 to 1 }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %first = dspk.index 256 * %G * %chunk
    %length = dspk.index min(256 * %G, %N - %first)
    %zero = arith.constant 0 : i32
    %none = arith.constant -1 : i32
    %last = dspk.reduce max (%i < %length) {
      %byte = dspk.load %starts[%r, %first + %i]
      %flag = dspk.cast %byte to i32
      %isStart = dspk.compare ne %flag, %zero
      %here = dspk.cast %i to i32
      %candidate = arith.select %isStart, %here, %none : i32
      dspk.yield %candidate
    }
    %nothing = dspk.cast %zero to number
    %tail = dspk.reduce add (%i < %length) {
      %value = dspk.load %x[%r, %first + %i]
      %here = dspk.cast %i to i32
      %counts = dspk.compare ge %here, %last
      %term = arith.select %counts, %value, %nothing : !dspk.generic<"number">
      dspk.yield %term
    }
    %hasStart = dspk.compare ge %last, %zero
    %restart = dspk.cast %hasStart to u8
    dspk.store %tail, %tails[%r, %chunk]
    dspk.store %restart, %restarts[%r, %chunk]
  }
}

// prefix_sum, but from zero again wherever `starts` is set.
dspk.kernel @segmented_sum<number: f32 | f64 | i32 | i64>(
    %x: in number[%R, %N], %starts: in u8[%R, %N], %through: in number[%R, %B],
    %y: out number[%R, %N], %G: index, %exclusive: index = 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2, %exclusive <= 1) { dspk.draw %starts from 0 to 1 }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %first = dspk.index 256 * %G * %chunk
    %base = dspk.load %through[%r, %chunk - 1] edge zero
    %omitsOwn = dspk.test (%exclusive > 0)
    %zero = arith.constant 0 : i32
    %nothing = dspk.cast %zero to number
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %term = dspk.load %x[%r, %first + %i]
      %byte = dspk.load %starts[%r, %first + %i]
      %flag = dspk.cast %byte to i32
      %seen, %earlier = dspk.scan exclusive %flag, %term
          combine (%flag0, %sum0) with (%flag1, %sum1)
          identity (%zero, %nothing) {
        %either = arith.ori %flag0, %flag1 : i32
        %both = dspk.combine add %sum0, %sum1
        %goesOn = dspk.compare eq %flag1, %zero
        %joined = arith.select %goesOn, %both, %sum1 : !dspk.generic<"number">
        dspk.yield %either, %joined
      }
      %reachesBack = dspk.compare eq %seen, %zero
      %withBase = dspk.combine add %base, %earlier
      %running = arith.select %reachesBack, %withBase, %earlier
          : !dspk.generic<"number">
      %continues = dspk.compare eq %flag, %zero
      %before = arith.select %continues, %running, %nothing
          : !dspk.generic<"number">
      %withOwn = dspk.combine add %before, %term
      %sum = arith.select %omitsOwn, %before, %withOwn : !dspk.generic<"number">
      dspk.store %sum, %y[%r, %first + %i]
    }
  }
}
