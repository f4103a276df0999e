// Convolves every channel with the taps.
//
// The signal is extended by `before` zeros at its start and `after` at its end, and the outputs are
// those where the taps overlap it fully. So 0 and 0 give "valid", K - 1 and K - 1 "full", and K - 1
// and 0 the causal filter.

dspk.kernel @fir(%x: in real[%T, %C], %h: in real[%K],
    %y: out real[%before + %T + %after - %K + 1, %C], %before: index = 0, %after: index = 0)
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0) {
  dspk.parallel %y[%t, %c] = sum (%k < %K) %h[%K - 1 - %k] * %x[%t + %k - %before, %c] edge zero
}
dspk.example @fir(%x = [[1], [2], [4]], %h = [1, -1], %before = 1) -> (%y = [[1], [1], [2]])

// The same, on converter counts with a gain for each channel.
dspk.kernel @fir_scaled<count: i16 | u16>(%x: in count[%T, %C], %gain: in real[%C], %h: in real[%K],
    %y: out real[%before + %T + %after - %K + 1, %C], %before: index = 0, %after: index = 0)
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0) {
  dspk.parallel %y[%t, %c] {
    %scale = %gain[%c]
    %y[%t, %c] = sum (%k < %K) %h[%K - 1 - %k] * (%x[%t + %k - %before, %c] edge zero * %scale)
  }
}
