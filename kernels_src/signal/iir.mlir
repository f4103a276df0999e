// Cascades of second-order sections, in blocks as recursion_functions.mlir describes.
//
// A section is the transposed form with accumulators in place of delays:
//
//   y = b0 x + s1      s1 += b1 x - a1 y + s2      s2 += b2 x - a2 y
//
// These coefficients are those of powers of z - 1. At a low cutoff they are small, where the usual
// ones differ from 2 and 1 only in their last bits. A row of `k` holds b0, b1, b2, -a1 and -a2, and
// a state holds s1 and s2 for each section in turn.
//
// The arithmetic is in `real`, which may be wider than the samples. So that an offset costs no
// digits, `removed` times each channel's level is taken off the input, and `restored` times it is
// added to the output.
//
// The fast cases fix the count of sections, which keeps them in registers.

dspk.import "recursion_functions.mlir"

// Runs block b of channel c through the sections, and calls `emit` with each time and output.
dspk.func @run(%x: [%B, %L, %C], %b, %c, %k: [%S, 5], %state, %backward, %tiny, %lowering, %emit) {
  @each_time(%L, %backward, %state, 2 * %S, %tiny, (%t) -> {
    %in = %x[%b, %t, %c] - %lowering
    dspk.loop (%s < %S) {
      %s1, %s2 = %state[2 * %s], %state[2 * %s + 1]
      %out = fma(%k[%s, 0], %in, %s1)
      %state[2 * %s] = %s1 + fma(%k[%s, 3], %out, fma(%k[%s, 1], %in, %s2))
      %state[2 * %s + 1] = %s2 + fma(%k[%s, 4], %out, %k[%s, 2] * %in)
      %in = %out
    }
    %emit(%t, %in)
  })
}

dspk.func @draw_stable(%k: inout real[%S, 5]) {
  dspk.loop (%s < %S) {
    dspk.draw %k[%s, 3] from -0.9 to -0.6
    dspk.draw %k[%s, 4] from -0.3 to -0.1
  }
}

// The state in which each block ends, if the first starts from `before` and the others from rest.
dspk.kernel @iir_ends<sample: f32 | real>(%x: in sample[%B, %L, %C], %levels: in real[%C],
    %k: in real[%S, 5], %before: in real[2 * %S, %C], %ends: out real[%B, 2 * %S, %C],
    %backward: index = 0, %tiny: real = 0.0, %removed: real = 0.0)
    fast time_major_3(%x: 2, %S = 3, %backward = 0) fast time_major_5(%x: 2, %S = 5, %backward = 0)
    fast channel_major_3(%x: 1, %S = 3, %backward = 0)
    fast channel_major_5(%x: 1, %S = 5, %backward = 0)
    fast backward_3(%x: 1, %S = 3, %backward = 1) fast backward_5(%x: 1, %S = 5, %backward = 1) {
  dspk.require (%S <= 5)
  dspk.inputs (%backward <= 1) { @draw_stable(%k) }
  dspk.parallel (%b < %B, %c < %C) {
    %state = dspk.scratch real[10]
    dspk.loop (%n < 2 * %S) { %state[%n] = %before[%n, %c] where (%b == 0) }
    @run(%x, %b, %c, %k, %state, %backward, %tiny, %levels[%c] * %removed, (%t, %v) -> {})
    dspk.loop %ends[%b, %n, %c] = %state[%n]
  }
}

// Filters the first block from `before`, and each other from the row of `ends` of the block before
// it. `after` is the state that follows the last.
dspk.kernel @iir_filter<sample: f32 | real>(%x: in sample[%B, %L, %C], %levels: in real[%C],
    %k: in real[%S, 5], %before: in real[2 * %S, %C], %ends: in real[%B - 1, 2 * %S, %C],
    %y: out sample[%B, %L, %C], %after: out real[2 * %S, %C], %backward: index = 0,
    %tiny: real = 0.0, %removed: real = 0.0, %restored: real = 0.0)
    fast time_major_3(%x: 2, %y: 2, %S = 3, %backward = 0)
    fast time_major_5(%x: 2, %y: 2, %S = 5, %backward = 0)
    fast channel_major_3(%x: 1, %y: 1, %S = 3, %backward = 0)
    fast channel_major_5(%x: 1, %y: 1, %S = 5, %backward = 0)
    fast backward_3(%x: 1, %y: 1, %S = 3, %backward = 1)
    fast backward_5(%x: 1, %y: 1, %S = 5, %backward = 1) {
  dspk.require (%S <= 5)
  dspk.inputs (%backward <= 1) { @draw_stable(%k) }
  dspk.parallel (%b < %B, %c < %C) {
    %state = dspk.scratch real[10]
    dspk.loop (%n < 2 * %S) {
      %state[%n] = %before[%n, %c] where (%b == 0) + %ends[%b - 1, %n, %c] edge zero
    }
    %level = %levels[%c]
    %raising = %level * %restored
    @run(%x, %b, %c, %k, %state, %backward, %tiny, %level * %removed,
        (%t, %out) -> { %y[%b, %t, %c] = %out + %raising })
    dspk.loop (%n < 2 * %S) { %after[%n, %c] where (%b == %B - 1) = %state[%n] }
  }
}

dspk.kernel @iir_carry(%ends: in real[%N, %I], %transition: in real[%N, %N],
    %longer: out real[%N, %I], %span: index = 1)
    fast sections_3(%N = 6) fast sections_5(%N = 10) {
  dspk.require (%N <= 10)
  @carry(%ends, %transition, %longer, %span, 10)
}

// Blocks that start from only the last few samples before them miss an earlier NaN or infinity.
// This fills all that follows a block whose last output shows one.
dspk.kernel @iir_spread_nan<sample: f32 | real>(%y: inout sample[%B, %L, %C],
    %after: inout real[%N, %C]) plain {
  dspk.require (1 <= %L)
  dspk.parallel (%c < %C) {
    %sound = 1 + min (%b < %B) (isfinite(%y[%b, %L - 1, %c]) ? %B : %b)
    if (%sound < %B) {
      dspk.parallel (%later < %B - %sound, %t < %L) { %y[%sound + %later, %t, %c] = nan }
      dspk.parallel (%n < %N) { %after[%n, %c] = nan }
    }
  }
}

dspk.example @iir_spread_nan(%y = [[[1, 2]], [[inf, 3]], [[4, 5]]], %after = [[6, 7]])
    -> (%y = [[[1, 2]], [[inf, 3]], [[nan, 5]]], %after = [[nan, 7]])

// Multiplies each section's J values by its matrix. This turns one form of state into another, or a
// sample into its steady state.
dspk.kernel @iir_map_state<sample: f32 | f64>(%from: in sample[%F, %J, %C],
    %map: in real[%S, 2, %J], %to: out real[%S, 2, %C]) plain {
  dspk.parallel %to[%s, %n, %c] = sum (%j < %J) %map[%s, %n, %j] * real(%from[%s, %j, %c] edge zero)
}

// A channel's level is the nearest to zero of its first, middle and last sample; or zero if their
// signs differ. So it is never an outlier, a silence or a NaN. Where a reflection of `padding`
// samples may start counts too: a slow filter's output stays near that value, and must not drown in
// a larger level.
//
// To spare a launch, it also gives the state about that level after zeros, or if `held`, after the
// first sample for ever. `steady` is the state after ones.
dspk.kernel @iir_begin<sample: f32 | real>(%x: in sample[%T, %C], %steady: in real[%S, 2],
    %levels: out real[%C], %state: out real[%S, 2, %C], %padding: index, %held: index) plain {
  dspk.require (0 <= %padding < %T)
  dspk.parallel (%c < %C) {
    %first, %even = real(%x[0, %c]), real(%x[%padding, %c])
    %odd = %first + %first - %even
    %low, %high = min(%even, %odd), max(%even, %odd)
    dspk.loop (%i < 2) {
      %sample = real(%x[(%i + 1) * (%T - 1) floordiv 2, %c])
      %low, %high = %sample < %low ? %sample : %low, %sample > %high ? %sample : %high
    }
    %nearest = max(%low, 0) + min(%high, 0)
    %levels[%c] = isfinite(%nearest) ? %nearest : 0
    dspk.loop %state[%s, %n, %c] = %steady[%s, %n] * ((%held > 0 ? %first : 0) - %levels[%c])
  }
}
