// Reductions along rows, in chunks of 256 G elements. Each kernel leaves one result a chunk, and
// those are reduced in turn until a row has one.

// Folds what `term` makes of each element of a chunk and its place there.
dspk.func @fold_chunk(%fold, %x: [%R, %N], %r, %chunk, %G, %term) {
  %first = 256 * %G * %chunk
  dspk.yield reduce %fold (%i < min(256 * %G, %N - %first)) %term(%x[%r, %first + %i], %i)
}
dspk.func @element(%value, %place) = typeof(%value)(%value)

dspk.kernel @sum_chunks<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %sums: out number[%R, %N ceildiv (256 * %G)], %G: index)
    fast rows(%x: 1, %sums: 1) fast columns(%x: 0, %sums: 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2)
  dspk.parallel %sums[%r, %chunk] = @fold_chunk(add, %x, %r, %chunk, %G, @element)
}

// Sums of distances from each row's centre, and of their squares.
dspk.kernel @square_chunks(%x: in real[%R, %N], %centres: in real[%R],
    %sums: out real[%R, %N ceildiv (256 * %G)], %squares: out real[%R, %N ceildiv (256 * %G)],
    %G: index) fast rows(%x: 1, %sums: 1, %squares: 1) fast columns(%x: 0, %sums: 0, %squares: 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2)
  dspk.parallel %sums[%r, %chunk] {
    %centre = %centres[%r]
    %powers = (%value, %place) -> (%value - %centre, (%value - %centre) ** 2)
    %sums[%r, %chunk], %squares[%r, %chunk] = @fold_chunk(add, %x, %r, %chunk, %G, %powers)
  }
}

// From squares about a rounded mean to those about the true one.
dspk.kernel @recentre_squares(%sums: in real[%R], %squares: inout real[%R],
    %count: real = 1.0) plain {
  dspk.parallel %squares[%r] = max(%squares[%r] - %sums[%r] / %count * %sums[%r], 0)
}

// From sums to means, or to their square roots.
dspk.kernel @divide_sums(%sums: inout real[%R], %count: real, %root: index = 0) plain {
  dspk.parallel %sums[%r] = select(%root > 0, sqrt(%sums[%r] / %count), %sums[%r] / %count)
}

// The least elements, or the largest.
dspk.kernel @extreme_chunks<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %extremes: out number[%R, %N ceildiv (256 * %G)], %G: index, %largest: index)
    fast rows(%x: 1, %extremes: 1) fast columns(%x: 0, %extremes: 0) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 2, %largest <= 1)
  dspk.parallel %extremes[%r, %chunk] {
    if (%largest > 0) { %extremes[%r, %chunk] = @fold_chunk(max, %x, %r, %chunk, %G, @element) }
    else { %extremes[%r, %chunk] = @fold_chunk(min, %x, %r, %chunk, %G, @element) }
  }
}

// The first position of each row's extreme, which is NaN if any element is. A chunk without it
// gives a position past the end of the row.
dspk.kernel @locate_chunks<number: f32 | f64 | i32 | i64>(%x: in number[%R, %N],
    %extremes: in number[%R], %positions: out i64[%R, %N ceildiv (256 * %G)], %G: index) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2) { dspk.draw %x, %extremes from 0 to 200 by 2 }
  dspk.parallel %positions[%r, %chunk] {
    %extreme, %none = %extremes[%r], highest(i32)
    %match = (%value, %place) -> %value == %extreme or isnan(%value) ? i32(%place) : %none
    %least = @fold_chunk(min, %x, %r, %chunk, %G, %match)
    %positions[%r, %chunk] = %least == %none ? i64(%N) : i64(256 * %G * %chunk) + %least
  }
}
