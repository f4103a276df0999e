// Building a tree of boxes. Points are sorted along a Hilbert curve, and each tile of 64 is a leaf.
// A node has up to 32 consecutive children, whose bounds lie together as a *group*.

dspk.import "../primitives/order_functions.mlir"

// The bounds of the first N of some tiles' or groups' members, as the groups of the level above.
dspk.kernel @enclose<value: f32 | f64 | i32>(%lows: in value[%T, %D, %W],
    %highs: in value[%T, %D, %W],
    %least: out value[%T ceildiv 32, %D, 32], %most: out value[%T ceildiv 32, %D, 32], %N: index) {
  dspk.inputs (%W * %T - %W < %N <= %W * %T) unwritten (%least, %most)
  dspk.parallel (%t < %T, %d < %D) {
    %members = min(%N - %W * %t, %W)
    %least[%t floordiv 32, %d, %t mod 32] = min (%m < %members) %lows[%t, %d, %m]
    %most[%t floordiv 32, %d, %t mod 32] = max (%m < %members) %highs[%t, %d, %m]
  }
}

// Each point's place along the curve through a cube that holds the box, with L bits for each axis.
// Each halving of the cube enters a corner of it, and turns the curve's frame.
dspk.kernel @curve_keys(%points: in real[%T, 64 * %D], %low: in real[%D], %high: in real[%D],
    %keys: out u32[%T, 64], %L: index) fast any(%points: 1, %low: 0, %high: 0) {
  dspk.require (1 <= %L, 1 <= %D <= 30)
  dspk.inputs (%L <= 3, %D <= 10) { dspk.draw %low from -1 to -1  dspk.draw %high from 1 to 1 }
  dspk.parallel (%t < %T, %i < 64) {
    %side = 0.0
    dspk.loop (%axis < %D) { %side = @larger(%high[%axis] - %low[%axis], %side) }
    %scale, %width = 0.99999 * (1 << %L) / %side, u32(%D)
    %rotate = (%word, %by) -> ((%word << %by | %word >> %width - %by) & (u32(1) << %width) - 1)
    %key, %entry, %turn = u32(0), u32(0), u32(1 mod %D)
    dspk.loop (%level < %L) {
      %corner = u32(0)
      dspk.loop (%d < %D) {
        %cell = u32(i32((%points[%t, 64 * %d + %i] - %low[%d]) * %scale))
        %corner |= (%cell >> u32(%L - 1 - %level) & 1) << u32(%d)
      }
      // Corners follow one another as a Gray code does.
      %step = %rotate(%corner ^ %entry, %width - %turn)
      dspk.loop (%fold < 5) unrolled { %step ^= %step >> u32(1 << %fold) }
      %key = %key << %width | %step
      %before = %step == 0 ? 0 : %step - 1
      %entry ^= %rotate((%before & ~u32(1)) ^ %before >> 1, %turn)
      %ones = %step == 0 ? 0 : 31 - clz((%before | 1) + 1 & ~(%before | 1))
      %turn += (%ones == %width ? 0 : %ones) + 1
      %turn = %turn >= %width ? %turn - %width : %turn
    }
    %keys[%t, %i] = %key
  }
}

// Puts the points, with their names, in the given order. `firstKeys` gets each tile's first key.
dspk.kernel @reorder_points(%points: in real[%N ceildiv 64, 64 * %D], %names: in i32[%N],
    %keys: in u32[%N], %order: in i64[%N], %sorted: out real[%N ceildiv 64, 64 * %D],
    %sortedNames: out i32[%N], %firstKeys: out u32[%N ceildiv 64]) plain {
  dspk.inputs { dspk.draw %order from 0 to %N - 1 }
  dspk.parallel (%t < %N ceildiv 64, %i < 64) {
    %from = index(%order[64 * %t + %i] edge clamp)
    dspk.loop (%d < %D) {
      %sorted[%t, 64 * %d + %i] = %points[%from >> 6, 64 * %d + (%from & 63)]
    }
    %sortedNames[64 * %t + %i] edge drop = %names[%from]
    if (%i == 0) { %firstKeys[%t] = %keys[%from] }
  }
}

dspk.kernel @count_up(%numbers: out i32[%N], %first: index, %step: index) {
  dspk.parallel %numbers[%n] = i32(%first + %step * %n)
}
