// Goertzel's recurrence: each row's Fourier sum at a few frequencies, in cycles a sample.
dspk.kernel @goertzel(%x: in real[%R, %T], %frequencies: in real[%F], %y: out complex[%R, %F]) {
  dspk.inputs { dspk.draw %frequencies from 0.1 to 0.4 }
  dspk.parallel %y[%r, %f] {
    %turn = cis(2 * pi * %frequencies[%f])
    %last, %before = 0.0, 0.0
    // Running backward in time leaves the phase that of the first sample.
    dspk.loop (%t < %T) {
      %last, %before = %x[%r, %T - 1 - %t] + 2 * re(%turn) * %last - %before, %last
    }
    %y[%r, %f] = %last - %turn * %before
  }
}

dspk.example @goertzel(%x = [[1, 2, 3, 4]], %frequencies = [0.25]) -> (%y = [[[-2, 2]]])
