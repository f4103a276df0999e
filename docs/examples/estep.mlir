// The E-step of a mixture of K Gaussians with diagonal covariances: each
// component's share of each point, and the point's log-likelihood. `scales` is
// 1 / sigma, and `offsets` the log of each weighted density at its own mean.
dspk.kernel @estep(%x: in real[%N, %D], %means: in real[%D, %K],
                   %scales: in real[%D, %K], %offsets: in real[%K],
                   %shares: out real[%N, %K], %likelihood: out real[%N]) {
  dspk.parallel (%n < %N) {
    // The point's row of `shares` holds its log-densities first.
    dspk.parallel %shares[%n, %k] {
      %distance = sum (%d < %D) ((%x[%n, %d] - %means[%d, %k]) * %scales[%d, %k]) ** 2
      %shares[%n, %k] = -0.5 * %distance + %offsets[%k]
    }
    %best = max (%k < %K) %shares[%n, %k]
    // Relative to the best, no density overflows, and one is 1.
    dspk.parallel %shares[%n, %k] = exp(%shares[%n, %k] - %best)
    %total = sum (%k < %K) %shares[%n, %k]
    dspk.parallel %shares[%n, %k] /= %total
    %likelihood[%n] = %best + log(%total)
  }
}

// Midway between two equal components, the log-likelihood is log 2 - 1/2.
dspk.example @estep(%x = [[1]], %means = [[0, 2]], %scales = [[1, 1]], %offsets = [0, 0])
    -> (%shares = [[0.5, 0.5]], %likelihood = [0.193147180559945])
