// Prefix sums along rows, in chunks of 256 G elements. Each chunk starts from the sum of all before
// it. Earlier launches have found that, or else the chunk looks back for it.

dspk.import "lookback_functions.mlir"

dspk.func @scan_chunk(%x: [%R, %N], %y, %r, %chunk, %G, %base, %exclusive) {
  %first, %omitsOwn = 256 * %G * %chunk, %exclusive > 0
  dspk.parallel (%i < min(256 * %G, %N - %first)) {
    %term = typeof(%x)(%x[%r, %first + %i])
    %earlier = exclusive_scan(add, %term)
    %y[%r, %first + %i] = %base + (%omitsOwn ? %earlier : %earlier + %term)
  }
}

dspk.func @draw_exact(%x, %board) {
  dspk.draw %x from -9 to 9 by 3
  dspk.draw %board from 0 to 0
}

// A chunk is read twice, but the second time from a cache.
dspk.kernel @prefix_sum_at_once<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %board: inout i32[%R, 3, %N ceildiv (256 * %G) + %N floordiv (32768 * %G)],
    %y: out number[%R, %N], %G: index, %exclusive: index = 0, %patience: index = 1) {
  dspk.require (1 <= %G)
  // The board holds bits, so the sums must be exact.
  dspk.inputs (%G <= 2, %exclusive <= 1, %patience <= 1) { @draw_exact(%x, %board) }
  dspk.inputs (%G == 1, %R == 1, 33000 <= %N <= 34000, %patience == 1) { @draw_exact(%x, %board) }
  dspk.inputs (%G == 1, %R == 1, 600 <= %N <= 1500, %patience == 0) { @draw_exact(%x, %board) }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    %total = (%c) ->
        (sum (%j < min(256 * %G, %N - 256 * %G * %c)) number(%x[%r, 256 * %G * %c + %j]))
    %base, %own = @look_back(number, %board, %r, %chunk, %N ceildiv (256 * %G), %patience, %total)
    @scan_chunk(%x, %y, %r, %chunk, %G, %base, %exclusive)
  }
}

dspk.kernel @sum_chunks<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %sums: out number[%R, %N ceildiv (256 * %G)], %G: index) fast rows(%x: 1, %sums: 1) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2)
  dspk.parallel %sums[%r, %chunk] =
      sum (%i < min(256 * %G, %N - 256 * %G * %chunk)) number(%x[%r, 256 * %G * %chunk + %i])
}

// `through` has the sum up to the end of each chunk. The last is not needed.
dspk.kernel @prefix_sum<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %through: in number[%R, %B], %y: out number[%R, %N], %G: index, %exclusive: index = 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2, %exclusive <= 1)
  dspk.parallel (%r < %R, %chunk < %N ceildiv (256 * %G)) {
    @scan_chunk(%x, %y, %r, %chunk, %G, %through[%r, %chunk - 1] edge zero, %exclusive)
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
