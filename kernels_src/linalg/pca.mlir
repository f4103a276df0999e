// Principal components, and coordinates along them.

// The last K eigenpairs of a covariance in reverse. `sizes` gets each variance, and then the one
// that the direction would have if the channels were uncorrelated. Rounding goes by the latter.
dspk.kernel @take_axes(%values: in real[%C], %vectors: in real[%C, %C], %diagonal: in real[%C],
    %axes: out real[%K, %C], %sizes: out real[2, %K]) plain {
  dspk.require (%K <= %C)
  dspk.parallel (%k < %K) {
    dspk.parallel %axes[%k, %c] = %vectors[%c, %C - 1 - %k]
    %sizes[0, %k] = %values[%C - 1 - %k]
    %sizes[1, %k] = sum (%d < %C) %axes[%k, %d] ** 2 * %diagonal[%d]
  }
}

// Along each axis, the channels' variances, and the square of `ulp` times their means.
dspk.kernel @weigh_axes(%axes: in real[%K, %C], %variances: in real[%C], %mean: in real[%C],
    %sizes: out real[2, %K], %ulp: real = 1.0) {
  dspk.parallel (%k < %K) {
    %sizes[0, %k] = sum (%c < %C) %axes[%k, %c] ** 2 * %variances[%c]
    %sizes[1, %k] = sum (%c < %C) (%axes[%k, %c] * %ulp * %mean[%c]) ** 2
  }
}

// Puts the axes in `order`, each signed so that its largest element is positive.
dspk.kernel @orient_axes(%axes: in real[%K, %C], %order: in i32[%K],
    %components: out real[%K, %C]) {
  dspk.inputs { dspk.draw %order from 0 to %K - 1 }
  dspk.parallel (%k < %K) {
    %source = %order[%k]
    %largest, %at = argmax (%c < %C) abs(%axes[%source, %c])
    %sign = copysign(1, %axes[%source, %at] edge zero)
    dspk.parallel %components[%k, %d] = %axes[%source, %d] * %sign
  }
}

// `mean` is a pair, so that a constant column becomes exactly zero.
dspk.kernel @centre_columns(%x: in real[%T, %C], %mean: in real[2, %C], %y: out real[%T, %C])
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0) {
  dspk.parallel %y[%t, %c] = %x[%t, %c] - %mean[0, %c] - %mean[1, %c]
}

// Scales each row to a peak of 1, and adds noise from -size to size. A row of zeros becomes noise
// alone, which depends only on the seed and the place.
dspk.kernel @add_noise(%x: inout real[%K, %C], %size: real = 1.0, %seed: u32 = 0) {
  dspk.parallel (%k < %K) {
    %peak = max (%c < %C) abs(%x[%k, %c])
    %scale, %level = %peak < tiny(real) ? (real(0), real(1)) : (1 / %peak, %size)
    dspk.parallel (%d < %C) {
      %stir = (%h) -> (%h ^ %h >> 15) * 0x2C1B3C6D
      %bits = %stir(%stir(%stir(%stir(%seed + 1) + u32(%k)) + u32(%d)))
      %x[%k, %d] = %scale * %x[%k, %d] + %level * (real(i32(%bits >> 8)) / 8388608 - 1)
    }
  }
}

// How far each axis is from an eigenvector, given its image under a multiple of the covariance:
// the square of the residual, as a share of the eigenvalue.
dspk.kernel @find_residuals(%axes: in real[%K, %C], %images: in real[%K, %C],
    %residuals: out real[%K]) plain {
  dspk.parallel (%k < %K) {
    %along = sum (%c < %C) %axes[%k, %c] * %images[%k, %c]
    %residuals[%k] = sum (%c < %C) (%images[%k, %c] / %along - %axes[%k, %c]) ** 2
  }
}

// Centring comes before the product, so that a large mean cancels nothing.
dspk.kernel @project(%x: in real[%T, %C], %mean: in real[%C], %components: in real[%K, %C],
    %y: out real[%T, %K]) fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.parallel %y[%t, %k] = sum (%c < %C) (%x[%t, %c] - %mean[%c]) * %components[%k, %c]
}
