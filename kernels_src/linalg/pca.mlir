// Principal components, and coordinates along them.

// The last K eigenpairs in reverse, each vector signed so that its largest
// element is positive. A negative value is rounding, and becomes 0.
dspk.kernel @take_components(%values: in real[%C], %vectors: in real[%C, %C],
                             %variances: out real[%K],
                             %components: out real[%K, %C]) plain {
  dspk.require (%K <= %C)
  dspk.parallel (%k < %K) {
    %zero = arith.constant 0.0 : !dspk.real
    %one = arith.constant 1.0 : !dspk.real
    %source = dspk.index %C - 1 - %k
    %value = dspk.load %values[%source]
    %variance = dspk.combine max %value, %zero
    dspk.store %variance, %variances[%k]

    %largest, %at = dspk.reduce argmax (%c < %C) {
      %element = dspk.load %vectors[%c, %source]
      %size = math.absf %element : !dspk.real
      dspk.yield %size
    }
    %peak = dspk.load %vectors[%at, %source]
    %sign = math.copysign %one, %peak : !dspk.real
    dspk.loop (%d < %C) {
      %element = dspk.load %vectors[%d, %source]
      %signed = arith.mulf %element, %sign : !dspk.real
      dspk.store %signed, %components[%k, %d]
    }
  }
}

// Centring comes before the product, so that a large mean cancels nothing.
dspk.kernel @project(%x: in real[%T, %C], %mean: in real[%C],
                     %components: in real[%K, %C], %y: out real[%T, %K])
    fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.parallel (%t < %T, %k < %K) {
    %sum = dspk.reduce add (%c < %C) {
      %sample = dspk.load %x[%t, %c]
      %centre = dspk.load %mean[%c]
      %deviation = arith.subf %sample, %centre : !dspk.real
      %weight = dspk.load %components[%k, %c]
      %term = arith.mulf %deviation, %weight : !dspk.real
      dspk.yield %term
    }
    dspk.store %sum, %y[%t, %k]
  }
}
