// Sums |z|^2 over every window of W samples, and multiplies by `scale`.
//
// Both kernels only ever add terms of the window itself, so a huge value, NaN
// or infinity affects no window that does not hold it.

dspk.func @power(%z: in complex[%T, %C], %t: index, %c: index) -> real {
  %re, %im = dspk.load %z[%t, %c]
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
    %first = dspk.index %chunk * %W
    %outputs = dspk.index min(%W, %T - %W + 1 - %first)
    // The last chunk may end in samples that start no window.
    %end = dspk.reduce add (%i < %W - %outputs) {
      %term = dspk.call @power(%z, %first + %outputs + %i, %c) -> real
      dspk.yield %term
    }
    %whole = dspk.loop (%i < %outputs) carry (%suffix = %end) {
      %t = dspk.index %first + %outputs - 1 - %i
      %term = dspk.call @power(%z, %t, %c) -> real
      %longer = arith.addf %suffix, %term : !dspk.real
      %scaled = arith.mulf %longer, %scale : !dspk.real
      dspk.store %scaled, %p[%t, %c]
      dspk.yield %longer
    }
    %zero = arith.constant 0.0 : !dspk.real
    %next = dspk.loop (%i < %outputs - 1) carry (%prefix = %zero) {
      %term = dspk.call @power(%z, %first + %W + %i, %c) -> real
      %longer = arith.addf %prefix, %term : !dspk.real
      %scaled = arith.mulf %longer, %scale : !dspk.real
      %suffix = dspk.load %p[%first + %i + 1, %c]
      %sum = arith.addf %suffix, %scaled : !dspk.real
      dspk.store %sum, %p[%first + %i + 1, %c]
      dspk.yield %longer
    }
  }
}
