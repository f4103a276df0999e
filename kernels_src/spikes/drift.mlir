// Drift, from a fingerprint of each batch: its spikes by amplitude and depth.

dspk.import "table_functions.mlir"

// Batch b holds the N samples from `start` + b N on, and its depths are rotated
// by rotations[b] bins. Bins of amplitude are `perLog` to a factor of e.
dspk.kernel @count_spikes(%samples: in i64[%S], %depths: in f32[%S],
                          %amplitudes: in f32[%S], %rotations: in i32[%B],
                          %counts: inout i32[%B, %A, %Y], %N: index, %start: i64,
                          %lowest: f32, %binHeight: f32, %weakest: f32,
                          %strongest: f32, %perLog: f32) plain {
  dspk.inputs (1 <= %N, 1 <= %B, 1 <= %A, 1 <= %Y) {
    dspk.draw %depths from 0 to %Y
    dspk.draw %binHeight from 0.5 to 2.0
    dspk.draw %amplitudes from 1 to 9
    dspk.draw %weakest from 1 to 2
    dspk.draw %strongest from 5 to 9
    dspk.draw %perLog from 1 to %A
  }
  dspk.parallel (%s < %S) {
    %sample = dspk.load %samples[%s]
    %since = arith.subi %sample, %start : i64
    %t = dspk.cast %since to index
    %b = dspk.index min(max(%t floordiv %N, 0), %B - 1)
    %depth = dspk.load %depths[%s]
    %height = arith.subf %depth, %lowest : f32
    %rows = arith.divf %height, %binHeight : f32
    %y = dspk.cast %rows to index
    %amplitude = dspk.load %amplitudes[%s]
    %capped = arith.minimumf %amplitude, %strongest : f32
    %ratio = arith.divf %capped, %weakest : f32
    %log = math.log %ratio : f32
    %levels = arith.mulf %log, %perLog : f32
    %a = dspk.cast %levels to index
    %rotation = dspk.call @at(%rotations, %b) -> index
    %one = arith.constant 1 : i32
    dspk.accumulate add %one, %counts[%b, min(max(%a, 0), %A - 1),
                                      (min(max(%y, 0), %Y - 1) + %rotation) mod %Y]
  }
}

dspk.func @level(%counts: in i32[%R, %Y], %r: index, %y: index) -> f32 {
  %count = dspk.load %counts[%r, %y]
  %number = dspk.cast %count to f32
  %log = math.log1p %number : f32
  %bitsPerLog = arith.constant 1.44269504 : f32
  %level = arith.mulf %log, %bitsPerLog : f32
  dspk.yield %level
}

// Centred logarithms, continued periodically for `reach` bins to either side.
dspk.kernel @make_fingerprints(%counts: in i32[%R, %Y],
                               %prints: out f32[%R, %Y + 2 * %reach],
                               %reach: index) {
  dspk.inputs (1 <= %Y) { dspk.draw %counts from 0 to 100 }
  dspk.parallel (%r < %R) {
    %sum = dspk.reduce add (%i < %Y) {
      %term = dspk.call @level(%counts, %r, %i) -> f32
      dspk.yield %term
    }
    %bins = dspk.cast %Y to f32
    %mean = arith.divf %sum, %bins : f32
    dspk.parallel (%y < %Y + 2 * %reach) {
      %level = dspk.call @level(%counts, %r, (%y - %reach) mod %Y) -> f32
      %centred = arith.subf %level, %mean : f32
      dspk.store %centred, %prints[%r, %y]
    }
  }
}

// The products with the reference under each rotation, the most negative first.
dspk.kernel @score_rotations(%prints: in f32[%B, %A, %Y + %S - 1],
                             %reference: in f32[%A, %Y], %scores: out f32[%B, %S]) {
  dspk.parallel (%b < %B, %s < %S) {
    %score = dspk.reduce add (%a < %A, %y < %Y) {
      %own = dspk.load %prints[%b, %a, %y + %S - 1 - %s]
      %other = dspk.load %reference[%a, %y]
      %term = arith.mulf %own, %other : f32
      dspk.yield %term
    }
    dspk.store %score, %scores[%b, %s]
  }
}

// Adds `share` of each fingerprint, rotated, to a reference.
dspk.kernel @add_fingerprints(%prints: in f32[%B, %A, %Y + 2 * %reach],
                              %rotations: in i32[%B], %reference: inout f32[%A, %Y],
                              %reach: index, %share: f32) plain {
  dspk.inputs { dspk.draw %rotations from -%reach to %reach }
  dspk.parallel (%a < %A, %y < %Y) {
    %sum = dspk.reduce add (%b < %B) {
      %rotation = dspk.call @at(%rotations, %b) -> index
      %term = dspk.load %prints[%b, %a, %y + %reach - %rotation]
      dspk.yield %term
    }
    %held = dspk.load %reference[%a, %y]
    %total = math.fma %sum, %share, %held : f32
    dspk.store %total, %reference[%a, %y]
  }
}

// exp(`rate` times the squared distance) from each of `from` to each of `to`.
dspk.kernel @gaussian_weights(%from: in f32[%M, 2], %to: in f32[%N, 2],
                              %weights: out f32[%M, %N], %rate: f32) plain {
  dspk.parallel (%m < %M, %n < %N) {
    %square = dspk.reduce add (%d < 2) {
      %a = dspk.load %from[%m, %d]
      %b = dspk.load %to[%n, %d]
      %gap = arith.subf %a, %b : f32
      %term = arith.mulf %gap, %gap : f32
      dspk.yield %term
    }
    %power = arith.mulf %square, %rate : f32
    %weight = math.exp %power : f32
    dspk.store %weight, %weights[%m, %n]
  }
}
