// Least mean squares: in each channel, the taps `w` learn to predict `d` from the last K of `x`.
dspk.kernel @lms<sample: real | complex>(%x: in sample[%T, %C], %d: in sample[%T, %C],
    %w: inout sample[%K, %C], %errors: out sample[%T, %C], %rate: real) {
  dspk.inputs (%K <= 16) { dspk.draw %rate from 0.001 to 0.01 }
  dspk.parallel (%c < %C) {
    dspk.loop (%t < %T) {
      %error = %d[%t, %c] - (sum (%k < %K) %w[%k, %c] * %x[%t - %k, %c] edge zero)
      dspk.loop %w[%j, %c] += %rate * %error * conj(%x[%t - %j, %c] edge zero)
      %errors[%t, %c] = %error
    }
  }
}

dspk.example @lms(%x = [[1], [2]], %d = [[2], [4]], %w = [[0]], %rate = 0.25)
    -> (%w = [[2]], %errors = [[2], [3]])
