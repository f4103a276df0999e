// Sums of chunks.

dspk.import "fold_functions.mlir"

// With `skips`, NaN counts as zero. Each sum is divided by `divisor`.
dspk.kernel @sum_reals(%x: in real[%A, %R, %N], %sums: out real[%A, %R, %N ceildiv (16 * %G)],
    %way: index, %G: index, %skips: index = 0, %divisor: real = 1.0)
    fast rows(%x: 2, %sums: 2, %way = 0) fast columns(%x: 1, %sums: 1, %way = 1)
    fast spaced(%x: 1, %sums: 1, %R = 1, %way = 2) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 4, %way <= 2, %skips <= 1)
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %sum = @fold_chunk(add, %way, %x, %a, %r, %chunk, %G,
        (%value) -> select(isnan(%value) and %skips > 0, 0, %value))
    @finish(%way, (%once) -> { %sums[%a, %r, %chunk] = %sum / %divisor })
  }
}
dspk.example @sum_reals(%x = [[[1, 2, 6]]], %way = 0, %G = 1, %divisor = 3) -> (%sums = [[[3]]])

// `partial` is a type that holds the sum of a chunk.
dspk.func @sum_integers(%partial, %x: [%A, %R, %N], %sums, %way, %G, %flip) {
  dspk.require (1 <= %G <= 2048)
  dspk.inputs (%G <= 4, %way <= 2)
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %sum = @fold_chunk(add, %way, %x, %a, %r, %chunk, %G,
        (%value) -> %partial(@flipped(%value, %flip)))
    %taken = -%flip * i64(min(16 * %G, %N - 16 * %G * %chunk))
    @finish(%way, (%once) -> { %sums[%a, %r, %chunk] = i64(%sum) + %taken })
  }
}

dspk.kernel @sum_narrow<integer: i8 | i16>(%x: in integer[%A, %R, %N],
    %sums: out i64[%A, %R, %N ceildiv (16 * %G)], %way: index, %G: index, %flip: i64 = 0)
    fast rows(%x: 2, %sums: 2, %way = 0) fast columns(%x: 1, %sums: 1, %way = 1)
    fast spaced(%x: 1, %sums: 1, %R = 1, %way = 2) {
  @sum_integers(i32, %x, %sums, %way, %G, %flip)
}

dspk.kernel @sum_wide<integer: i32 | i64>(%x: in integer[%A, %R, %N],
    %sums: out i64[%A, %R, %N ceildiv (16 * %G)], %way: index, %G: index, %flip: i64 = 0)
    fast rows(%x: 2, %sums: 2, %way = 0) fast columns(%x: 1, %sums: 1, %way = 1)
    fast spaced(%x: 1, %sums: 1, %R = 1, %way = 2) {
  @sum_integers(i64, %x, %sums, %way, %G, %flip)
}

dspk.kernel @divide_sums(%sums: in i64[%R], %means: out f64[%R], %count: f64 = 1.0) plain {
  dspk.parallel %means[%r] = f64(%sums[%r]) / %count
}
