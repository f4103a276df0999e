// Sums |z|^2 over every window of W samples, and multiplies by `scale`.
//
// Both kernels only ever add terms of the window itself, so a huge value, NaN
// or infinity affects no window that does not hold it.

dspk.func @power(%z: in complex[%T, %C], %t: index, %c: index) -> real {
  %re, %im = dspk.load %z[%t, %c] edge zero
  %re2 = arith.mulf %re, %re : !dspk.real
  %im2 = arith.mulf %im, %im : !dspk.real
  %power = arith.addf %re2, %im2 : !dspk.real
  dspk.yield %power
}

// W additions an output: the faster one for short windows.
dspk.kernel @moving_power_direct(%z: in complex[%T, %C],
                                 %p: out real[%T - %W + 1, %C],
                                 %W: index, %scale: real = 1.0)
    fast time_major(%z: 1, %p: 1)
    fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %W)
  dspk.parallel (%t < %T - %W + 1, %c < %C) {
    %sum = dspk.reduce add (%k < %W) {
      %term = dspk.call @power(%z, %t + %k, %c) -> real
      dspk.yield %term
    }
    %scaled = arith.mulf %sum, %scale : !dspk.real
    dspk.store %scaled, %p[%t, %c]
  }
}

// Three additions an output, whatever the window. Time is cut into chunks of
// W, so that a window is a suffix of one chunk and a prefix of the next.
dspk.kernel @moving_power_chunked(%z: in complex[%T, %C],
                                  %p: out real[%T - %W + 1, %C],
                                  %W: index, %scale: real = 1.0)
    fast time_major(%z: 1, %p: 1)
    fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %W)
  dspk.parallel (%chunk < (%T - %W + 1) ceildiv %W, %c < %C) {
    %zero = arith.constant 0.0 : !dspk.real
    %start = dspk.index %chunk * %W
    %whole = dspk.loop (%i < %W) carry (%suffix = %zero) {
      %t = dspk.index %start + %W - 1 - %i
      %term = dspk.call @power(%z, %t, %c) -> real
      %longer = arith.addf %suffix, %term : !dspk.real
      dspk.store %longer, %p[%t, %c] where (%t < %T - %W + 1)
      dspk.yield %longer
    }
    %next = dspk.loop (%i < min(%W, %T - %W + 1 - %start))
        carry (%prefix = %zero) {
      %suffix = dspk.load %p[%start + %i, %c]
      %sum = arith.addf %suffix, %prefix : !dspk.real
      %scaled = arith.mulf %sum, %scale : !dspk.real
      dspk.store %scaled, %p[%start + %i, %c]
      %term = dspk.call @power(%z, %start + %W + %i, %c) -> real
      %longer = arith.addf %prefix, %term : !dspk.real
      dspk.yield %longer
    }
  }
}
