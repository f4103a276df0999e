// Drift, from a fingerprint of each batch: its spikes by amplitude and depth.

// Batch b holds the N samples from `start` + b N on, and its depths are rotated by rotations[b]
// bins. Bins of amplitude are `perLog` to a factor of e.
dspk.kernel @count_spikes(%samples: in i64[%S], %depths: in f32[%S], %amplitudes: in f32[%S],
    %rotations: in i32[%B], %counts: inout i32[%B, %A, %Y], %N: index, %start: i64, %lowest: f32,
    %binHeight: f32, %weakest: f32, %strongest: f32, %perLog: f32) plain {
  dspk.inputs (1 <= %N, 1 <= %B, 1 <= %A, 1 <= %Y) {
    dspk.draw %depths from 0 to %Y
    dspk.draw %binHeight from 0.5 to 2.0
    dspk.draw %amplitudes from 1 to 9
    dspk.draw %weakest from 1 to 2
    dspk.draw %strongest from 5 to 9
    dspk.draw %perLog from 1 to %A
  }
  dspk.parallel (%s < %S) {
    %b = clamp(index(%samples[%s] - %start) floordiv %N, 0, %B - 1)
    %y = clamp(index((%depths[%s] - %lowest) / %binHeight), 0, %Y - 1)
    %a = clamp(index(log(min(%amplitudes[%s], %strongest) / %weakest) * %perLog), 0, %A - 1)
    dspk.accumulate add 1, %counts[%b, %a, (%y + %rotations[%b]) mod %Y]
  }
}

// Centred logarithms to base 2, continued periodically for `reach` bins to either side.
dspk.kernel @make_fingerprints(%counts: in i32[%R, %Y], %prints: out f32[%R, %Y + 2 * %reach],
    %reach: index) {
  dspk.inputs (1 <= %Y) { dspk.draw %counts from 0 to 100 }
  dspk.parallel (%r < %R) {
    %level = (%y) -> log1p(f32(%counts[%r, %y])) * 1.44269504
    %mean = (sum (%i < %Y) %level(%i)) / %Y
    dspk.parallel %prints[%r, %y] = %level((%y - %reach) mod %Y) - %mean
  }
}

// The products with the reference under each rotation, the most negative first.
dspk.kernel @score_rotations(%prints: in f32[%B, %A, %Y + %S - 1], %reference: in f32[%A, %Y],
    %scores: out f32[%B, %S]) {
  dspk.parallel %scores[%b, %s] =
      sum (%a < %A, %y < %Y) %prints[%b, %a, %y + %S - 1 - %s] * %reference[%a, %y]
}

// Adds `share` of each fingerprint, rotated, to a reference.
dspk.kernel @add_fingerprints(%prints: in f32[%B, %A, %Y + 2 * %reach], %rotations: in i32[%B],
    %reference: inout f32[%A, %Y], %reach: index, %share: f32) plain {
  dspk.inputs { dspk.draw %rotations from -%reach to %reach }
  dspk.parallel %reference[%a, %y] =
      fma(sum (%b < %B) %prints[%b, %a, %y + %reach - %rotations[%b]], %share, %reference[%a, %y])
}

dspk.kernel @gaussian_weights(%from: in f32[%M, 2], %to: in f32[%N, 2], %weights: out f32[%M, %N],
    %rate: f32) plain {
  dspk.parallel %weights[%m, %n] = exp((sum (%d < 2) (%from[%m, %d] - %to[%n, %d]) ** 2) * %rate)
}
