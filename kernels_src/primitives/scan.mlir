// Prefix sums along rows, in chunks of 256 G elements. One launch sums each chunk, those sums are
// scanned in turn, and a last launch starts each chunk from the sum of all before it. So no
// workgroup waits for another.

// `through` has the sum up to the end of each chunk. The last is not needed.
dspk.kernel @prefix_sum<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %through: in number[%R, %B], %y: out number[%R, %N], %G: index, %exclusive: index = 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2, %exclusive <= 1)
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %first, %base = 256 * %G * %chunk, %through[%r, %chunk - 1] edge zero
    %omitsOwn = %exclusive > 0
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %term = number(%x[%r, %first + %i])
      %earlier = exclusive_scan(add, %term)
      %y[%r, %first + %i] = %base + (%omitsOwn ? %earlier : %earlier + %term)
    }
  }
}
dspk.example @prefix_sum(%x = [[3, 1, 4, 1]], %through = [[]], %G = 1) -> (%y = [[3, 4, 8, 9]])

// Whether a segment starts in each chunk, and the sum from the last start on.
dspk.kernel @segment_tails<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %starts: in u8[%R, %N], %tails: out number[%R, %N ceildiv (256 * %G)],
    %restarts: out u8[%R, %N ceildiv (256 * %G)], %G: index) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2) { dspk.draw %starts from 0 to 1 }
  dspk.parallel %tails[%r, %chunk] {
    %first = 256 * %G * %chunk
    %length = min(256 * %G, %N - %first)
    %last = max (%i < %length) (i32(%starts[%r, %first + %i]) != 0 ? i32(%i) : -1)
    %tails[%r, %chunk] = sum (%i < %length) number(select(i32(%i) >= %last, %x[%r, %first + %i], 0))
    %restarts[%r, %chunk] = %last >= 0
  }
}

dspk.func @segmented(%flag0, %sum0, %flag1, %sum1) identity (0, 0) =
    %flag0 | %flag1, %flag1 == 0 ? %sum0 + %sum1 : %sum1

// prefix_sum, but from zero again wherever `starts` is set.
dspk.kernel @segmented_sum<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %starts: in u8[%R, %N], %through: in number[%R, %B], %y: out number[%R, %N], %G: index,
    %exclusive: index = 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2, %exclusive <= 1) { dspk.draw %starts from 0 to 1 }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %first, %base = 256 * %G * %chunk, %through[%r, %chunk - 1] edge zero
    %omitsOwn = %exclusive > 0
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %term, %flag = %x[%r, %first + %i], i32(%starts[%r, %first + %i])
      %seen, %earlier = exclusive_scan(@segmented, %flag, %term)
      %before = %flag == 0 ? (%seen == 0 ? %base + %earlier : %earlier) : 0
      %y[%r, %first + %i] = %omitsOwn ? %before : %before + %term
    }
  }
}
