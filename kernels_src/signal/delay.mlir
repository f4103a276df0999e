// Correlates each channel with taps of its own. The first output's first tap meets sample `first`.
dspk.kernel @correlate_channels(%x: in real[%T, %C], %h: in real[%K, %C], %y: out real[%N, %C],
    %first: index) fast time_major(%x: 1, %h: 1, %y: 1) fast channel_major(%x: 0, %h: 0, %y: 0) {
  dspk.parallel %y[%t, %c] = sum (%k < %K) %h[%k, %c] * %x[%first + %t + %k, %c] edge zero
}
