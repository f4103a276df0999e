// Convolves every channel with each of F filters. `before` and `after` count the zeros that extend
// the signal, as in fir.mlir.
dspk.kernel @fir_bank(%x: in real[%T, %C], %h: in real[%F, %K],
    %y: out real[%F, %before + %T + %after - %K + 1, %C], %before: index = 0, %after: index = 0)
    fast time_major(%x: 1, %y: 2) fast channel_major(%x: 0, %y: 1) {
  dspk.parallel %y[%f, %t, %c] =
      sum (%k < %K) %h[%f, %K - 1 - %k] * %x[%t + %k - %before, %c] edge zero
}
