// From eigenpairs to whitening matrices.

// The first R rows of E (L + epsilon)^(-1/2), for the eigenvectors E and values L of a covariance.
// A direction's faintness is its channels' variance over its own. Beyond `faintest` it is only
// rounding, and gets 0.
dspk.kernel @scale_eigenvectors(%covariance: in real[%B, %N, %N], %values: in real[%B, %N],
    %vectors: in real[%B, %N, %N], %scaled: out real[%B, %R, %N], %faintness: out real[%B, %N],
    %epsilon: real = 1.0e-6, %faintest: real = 1.0e5) plain {
  dspk.require (%R <= %N)
  dspk.parallel (%b < %B, %k < %N) {
    // Each direction is held to its own channels, so that quiet ones count too.
    %uncorrelated = sum (%c < %N) %vectors[%b, %c, %k] ** 2 * %covariance[%b, %c, %c]
    %variance = max(%values[%b, %k], 0) + %epsilon
    %faintness[%b, %k] = abs(%uncorrelated) / %variance
    dspk.loop %scaled[%b, %r, %k] =
        %faintness[%b, %k] < %faintest ? %vectors[%b, %r, %k] / sqrt(%variance) : 0
  }
}

// The covariance of each channel's neighbours, from the lower triangle.
dspk.kernel @gather_neighbourhoods(%covariance: in real[%C, %C], %neighbours: in i64[%C, %K],
    %blocks: out real[%C, %K, %K]) plain {
  dspk.inputs { dspk.draw %neighbours from 0 to %C - 1 }
  dspk.parallel %blocks[%c, %i, %j] {
    %p, %q = %neighbours[%c, %i], %neighbours[%c, %j]
    %blocks[%c, %i, %j] = %covariance[max(%p, %q), min(%p, %q)]
  }
}

dspk.kernel @scatter_weights(%weights: in real[%C, %K], %neighbours: in i64[%C, %K],
    %matrix: inout real[%C, %C]) plain {
  dspk.inputs { dspk.draw %neighbours from 0 to %C - 1 }
  dspk.parallel (%c < %C) {
    dspk.loop (%k < %K) { %matrix[%c, %neighbours[%c, %k]] = %weights[%c, %k] }
  }
}
