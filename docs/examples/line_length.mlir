// The distance that each channel travels in W steps: a cheap seizure detector.
dspk.kernel @line_length(%x: in real[%T, %C], %y: out real[%T - %W, %C], %W: index)
    fast time_major(%x: 1, %y: 1) {
  dspk.parallel %y[%t, %c] = sum (%k < %W) abs(%x[%t + %k + 1, %c] - %x[%t + %k, %c])
}
