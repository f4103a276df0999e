// A ratio of polynomials of order N in the transposed direct form, whose state is SciPy's:
//
//   y = b0 x + z0      z(n) = z(n + 1) + b(n + 1) x - a(n + 1) y
//
// A row of `k` holds b(n) and -a(n), except that `tiny` stands in place of -a(0). This form
// magnifies rounding errors, so its arithmetic has double precision. The fast cases that fix the
// order keep the state in registers.

dspk.import "recursion_functions.mlir"

// Runs block b of channel c from the state `start(n)`. It calls `emit` with each time and output,
// and `keep` with each index and value of the state that follows.
dspk.func @run(%x: [%B, %L, %C], %b, %c, %k, %N, %backward, %start, %emit, %keep) {
  %z = dspk.scratch typeof(%k)[%N + 1]
  dspk.loop (%n < %N) { %z[%n] = %start(%n) }
  %z[%N] = 0
  @each_time(%L, %backward, %z, %N, %k[0, 1], (%t) -> {
    %in = %x[%b, %t, %c]
    %out = %z[0] + %k[0, 0] * %in
    dspk.loop (%n < %N) { %z[%n] = %z[%n + 1] + %k[%n + 1, 0] * %in + %k[%n + 1, 1] * %out }
    %emit(%t, %out)
  })
  dspk.loop (%n < %N) { %keep(%n, %z[%n]) }
}

// The state in which each block ends, if the first starts from `before` and the others from rest.
dspk.func @find_ends(%x: [%B, %L, %C], %k, %before: [%N, %C], %ends, %backward) {
  dspk.parallel (%b < %B, %c < %C) {
    @run(%x, %b, %c, %k, %N, %backward, (%n) -> %before[%n, %c] where (%b == 0),
        (%t, %v) -> {}, (%n, %v) -> { %ends[%b, %n, %c] = %v })
  }
}

// Filters the first block from `before`, and each other from the row of `ends` of the block before
// it. `after` is the state that follows the last.
dspk.func @filter(%x: [%B, %L, %C], %k, %before: [%N, %C], %ends, %y, %after, %backward) {
  dspk.parallel (%b < %B, %c < %C) {
    @run(%x, %b, %c, %k, %N, %backward,
        (%n) -> %before[%n, %c] where (%b == 0) + %ends[%b - 1, %n, %c] edge zero,
        (%t, %v) -> { %y[%b, %t, %c] = %v },
        (%n, %v) -> { %after[%n, %c] where (%b == %B - 1) = %v })
  }
}

dspk.func @draw_stable(%k: [%M, 2]) {
  dspk.loop (%n < %M) { dspk.draw %k[%n, 1] from -0.01 to 0.01 }
}

dspk.kernel @direct_ends<sample: f32 | f64>(%x: in sample[%B, %L, %C], %k: in f64[%N + 1, 2],
    %before: in f64[%N, %C], %ends: out f64[%B, %N, %C], %backward: index = 0)
    fast time_major_10(%x: 2, %N = 10, %backward = 0)
    fast channel_major_10(%x: 1, %N = 10, %backward = 0)
    fast backward_10(%x: 1, %N = 10, %backward = 1) {
  dspk.inputs (%backward <= 1) { @draw_stable(%k) }
  @find_ends(%x, %k, %before, %ends, %backward)
}

dspk.kernel @direct_filter<sample: f32 | f64>(%x: in sample[%B, %L, %C], %k: in f64[%N + 1, 2],
    %before: in f64[%N, %C], %ends: in f64[%B - 1, %N, %C], %y: out sample[%B, %L, %C],
    %after: out f64[%N, %C], %backward: index = 0)
    fast time_major_10(%x: 2, %y: 2, %N = 10, %backward = 0)
    fast channel_major_10(%x: 1, %y: 1, %N = 10, %backward = 0)
    fast backward_10(%x: 1, %y: 1, %N = 10, %backward = 1) {
  dspk.inputs (%backward <= 1) { @draw_stable(%k) }
  @filter(%x, %k, %before, %ends, %y, %after, %backward)
}

// Any order, and complex coefficients.
dspk.kernel @any_direct_ends<number: f64 | complex<f64>>(%x: in number[%B, %L, %C],
    %k: in number[%N + 1, 2], %before: in number[%N, %C], %ends: out number[%B, %N, %C],
    %backward: index = 0) fast channel_major(%x: 1) {
  dspk.inputs (%backward <= 1) { @draw_stable(%k) }
  @find_ends(%x, %k, %before, %ends, %backward)
}

dspk.kernel @any_direct_filter<number: f64 | complex<f64>>(%x: in number[%B, %L, %C],
    %k: in number[%N + 1, 2], %before: in number[%N, %C], %ends: in number[%B - 1, %N, %C],
    %y: out number[%B, %L, %C], %after: out number[%N, %C], %backward: index = 0)
    fast channel_major(%x: 1, %y: 1) {
  dspk.inputs (%backward <= 1) { @draw_stable(%k) }
  @filter(%x, %k, %before, %ends, %y, %after, %backward)
}

dspk.kernel @any_direct_carry<number: f64 | complex<f64>>(%ends: in number[%N, %I],
    %transition: in number[%N, %N], %longer: out number[%N, %I], %span: index = 1) plain {
  @carry(%ends, %transition, %longer, %span, %N)
}

// The product of a matrix with states or with the ends of a signal, added to `to` if `adds` is 1.
dspk.kernel @direct_mix<number: f64 | complex<f64>>(%matrix: in number[%R, %J],
    %from: in number[%J, %C], %to: inout number[%R, %C], %adds: index) plain {
  dspk.parallel (%r < %R, %c < %C) {
    %to[%r, %c] = %to[%r, %c] where (%adds > 0) + sum (%j < %J) %matrix[%r, %j] * %from[%j, %c]
  }
}
