// Kernels of the shapes that users' own tend to have.

dspk.kernel @adapt<sample: real | complex>(%x: in sample[%T, %C], %w: inout sample[%K, %C],
    %errors: out sample[%T, %C]) fast taps(%K = 20) {
  dspk.parallel (%c < %C) {
    dspk.loop (%t < %T) {
      %errors[%t, %c] = 1 - (sum (%k < %K) %w[%k, %c] * %x[%t - %k, %c] edge zero)
      dspk.loop %w[%j, %c] += 0.001 * %errors[%t, %c] * conj(%x[%t - %j, %c] edge zero)
    }
  }
}

dspk.kernel @softmax(%x: in real[%N, %K], %y: out real[%N, %K])
    fast whole(%K = 32) fast ragged(%K = 13) {
  dspk.parallel (%n < %N) {
    dspk.parallel (%k < %K) { %y[%n, %k] = 2 * %x[%n, %k] }
    %best = max (%i < %K) %y[%n, %i]
    dspk.parallel (%k < %K) { %y[%n, %k] = exp(%y[%n, %k] - %best) }
    %total = sum (%i < %K) %y[%n, %i]
    dspk.parallel (%k < %K) { %y[%n, %k] /= %total }
  }
}

// Its places run either way, off both ends, and in steps too long for a window.
dspk.kernel @resample(%x: in real[%R, %T], %steps: in real[%R], %y: out real[%R, %N])
    fast long(%T = 100, %N = 70) {
  dspk.inputs { dspk.draw %steps from -4.0 to 4.0 }
  dspk.parallel %y[%r, %n] = %x[%r, 50 + index(%steps[%r] * (%n - 35))] edge zero
}

dspk.kernel @spread<sample: real | complex>(%values: in sample[%N], %places: in i32[%N],
                                            %grid: inout sample[%G]) {
  dspk.inputs { dspk.draw %places from -4 to %G }
  dspk.parallel (%n < %N) {
    dspk.loop (%i < 9) { dspk.accumulate add %values[%n], %grid[%places[%n] + %i] edge drop }
  }
}

// Each step doubles the expression of the size.
dspk.kernel @bisect(%sorted: in real[%T], %x: in real[%N], %at: out i32[%N]) {
  dspk.parallel (%n < %N) {
    %low, %size = 0, %T
    dspk.loop (%step < 16) {
      %half = %size floordiv 2
      %low = %sorted[%low + %half] edge zero < %x[%n] ? %low + %half : %low
      %size = %size - %half
    }
    %at[%n] = i32(%low)
  }
}

// An index that is out of range is reported, which tiles inside the array never do.
dspk.kernel @checked(%x: in real[%T], %y: out real[%N], %fault: inout i32[]) {
  dspk.parallel (%n < %N) {
    %y[%n] = sum (%k < %T floordiv 2) {
      dspk.accumulate max 3, %fault[] where (%n + %k >= %T)
      dspk.yield %x[%n + %k] edge zero
    }
  }
}
