// Principal components, and coordinates along them.

// The last K eigenpairs in reverse, each vector signed so that its largest element is positive.
// A negative value is rounding, and becomes 0.
dspk.kernel @take_components(%values: in real[%C], %vectors: in real[%C, %C],
    %variances: out real[%K], %components: out real[%K, %C]) plain {
  dspk.require (%K <= %C)
  dspk.parallel (%k < %K) {
    %source = %C - 1 - %k
    %variances[%k] = max(%values[%source], 0)
    %largest, %at = argmax (%c < %C) abs(%vectors[%c, %source])
    dspk.loop %components[%k, %d] = %vectors[%d, %source] * copysign(1, %vectors[%at, %source])
  }
}

// Centring comes before the product, so that a large mean cancels nothing.
dspk.kernel @project(%x: in real[%T, %C], %mean: in real[%C], %components: in real[%K, %C],
    %y: out real[%T, %K]) fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.parallel %y[%t, %k] = sum (%c < %C) (%x[%t, %c] - %mean[%c]) * %components[%k, %c]
}
