// Cutting signals into frames, what is made of the frames' spectra, and joining frames again.

dspk.import "frame_functions.mlir"

// The mean of frame f, which has W samples from first + f hop on: a rough one, and what that lacks.
// Sums of differences from the rough mean round less.
dspk.kernel @find_levels<sample: real | complex>(%x: in sample[%B, %T],
    %levels: out sample[%B, 2, %F], %first: index, %hop: index, %W: index) {
  dspk.require (1 <= %W)
  dspk.parallel (%b < %B, %f < %F) {
    %sample, %count = (%n) -> %x[%b, %first + %f * %hop + %n] edge zero, real(%W)
    %pivot = (sum (%n < %W) %sample(%n)) / %count
    %levels[%b, 0, %f], %levels[%b, 1, %f] = %pivot, (sum (%n < %W) (%sample(%n) - %pivot)) / %count
  }
}

// Frames without their levels, times the window, and then zeros. Both of those may be empty.
dspk.kernel @cut_frames<sample: real | complex>(%x: in sample[%B, %T], %window: in real[%U],
    %levels: in sample[%B, 2, %D], %y: out sample[%B, %F, %N], %first: index, %hop: index,
    %W: index) {
  dspk.parallel %y[%b, %f, %n] = %n < %W ? @centred(%x[%b, %first + %f * %hop + %n] edge zero,
      %levels, %b, %f) * (%window[%n] edge zero + real(%U == 0)) : 0
}

// Bins 1 to `mirrored` also stand for their negatives.
dspk.kernel @bin_power(%z: in complex[%B, %F, %K], %y: out real[%B, %F, %K], %mirrored: index,
    %scale: real) {
  dspk.parallel %y[%b, %f, %k] = norm(%z[%b, %f, %k]) * @folded(%scale, %k, %mirrored)
}

dspk.kernel @bin_polar(%z: in complex[%B, %F, %K], %y: out real[%B, %F, %K], %wantsAngle: index,
    %scale: real) {
  dspk.parallel %y[%b, %f, %k] {
    if (%wantsAngle > 0) { %y[%b, %f, %k] = arg(%z[%b, %f, %k]) }
    else { %y[%b, %f, %k] = abs(%z[%b, %f, %k]) * %scale }
  }
}

// Adds whole turns, so that no angle is more than half a turn from the one before.
dspk.kernel @unwrap_angles(%angles: in real[%B, %F, %K], %y: out real[%B, %F, %K]) plain {
  dspk.parallel (%b < %B, %f < %F) {
    dspk.parallel %y[%b, %f, %k] {
      %step = %angles[%b, %f, %k] - %angles[%b, %f, %k - 1] edge clamp
      %turns = scan(add, abs(%step) <= pi ? 0.0 : round(%step / (2 * pi)))
      %y[%b, %f, %k] = %angles[%b, %f, %k] - 2 * pi * %turns
    }
  }
}

// Over each group of `runs` frames: the parts of conj(p) q, and then the power of each. The sums
// may be wider than the bins, whose squares then neither overflow nor vanish.
dspk.kernel @sum_products<total: real | f64>(%p: in complex[%B, %F, %K], %q: in complex[%B, %F, %K],
    %sums: out total[%F ceildiv %runs, %B, 4, %K], %runs: index) {
  dspk.require (1 <= %runs)
  dspk.parallel (%g < %F ceildiv %runs, %b < %B, %k < %K) {
    %sums[%g, %b, 0, %k], %sums[%g, %b, 1, %k], %sums[%g, %b, 2, %k], %sums[%g, %b, 3, %k] =
        sum (%i < %runs) {
      %widened = (%z) -> complex(total(re(%z)), total(im(%z)))
      %u = %widened(%p[%b, %g * %runs + %i, %k] edge zero)
      %v = %widened(%q[%b, %g * %runs + %i, %k] edge zero)
      %re, %im = conj(%u) * %v
      dspk.yield %re, %im, norm(%u), norm(%v)
    }
  }
}

// Adds up a few partial sums of power.
dspk.kernel @total_power(%sums: in real[%G, %B, %K, %V], %y: out real[%B, %K], %mirrored: index,
    %scale: real) fast single(%V = 1) fast wide(%V = 16) {
  dspk.parallel %y[%b, %k] {
    %total = 0.0
    dspk.loop (%g < %G) { %total += sum (%v < %V) %sums[%g, %b, %k, %v] }
    %y[%b, %k] = %total * @folded(%scale, %k, %mirrored)
  }
}

// From such sums of products, whichever output is not empty. A power that has overflowed leaves the
// coherence unknown.
dspk.kernel @cross_spectrum<total: real | f64>(%sums: in total[%B, 4, %K],
    %density: out complex[%D, %K], %coherence: out real[%B - %D, %K], %mirrored: index,
    %scale: total) plain {
  dspk.inputs (%D == %B * (%K mod 2)) { dspk.draw %sums from 1 to 2 }
  dspk.parallel (%b < %B, %k < %K) {
    %z, %weight = complex(%sums[%b, 0, %k], %sums[%b, 1, %k]), @folded(%scale, %k, %mirrored)
    %share = (%power) -> isfinite(%power) ? abs(%z) / %power : nan
    %density[%b, %k] edge drop = complex(real(re(%z) * %weight), real(im(%z) * %weight))
    %coherence[%b, %k] edge drop =
        real(%share(%sums[%b, 2, %k]) * %share(%sums[%b, 3, %k]) * %scale)
  }
}

// The windowed frames that hold sample first + t, over the squares of their windows there.
dspk.kernel @overlap_add<sample: real | complex>(%frames: in sample[%B, %F, %N],
    %window: in real[%W], %y: out sample[%B, %T], %first: index, %hop: index, %scale: real) {
  dspk.require (1 <= %hop, 0 <= %first)
  dspk.inputs (%W <= %N)
  dspk.parallel (%b < %B, %j < (%first + %T) ceildiv %hop, %i < %hop) {
    %total, %weight = typeof(%y)(0), 0.0
    dspk.loop (%q < %W ceildiv %hop) {
      %n = %q * %hop + %i
      %w = %window[%n] edge zero where (0 <= %j - %q < %F)
      %total += %frames[%b, %j - %q, %n] edge zero where (%n < %W) * %w
      %weight += %w * %w
    }
    %y[%b, %j * %hop + %i - %first] edge drop = %total * (%scale / (%weight > 1e-10 ? %weight : 1))
  }
}
