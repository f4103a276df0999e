// The sum of |z|^2 over every window of W samples, times a positive `scale`, in one trip through
// memory. A result is only ever made of its window's own samples.

// W steps an output: the faster one for short windows.
dspk.kernel @moving_power_direct(%z: in complex[%T, %C], %p: out real[%T - %W + 1, %C], %W: index,
    %scale: real = 1.0) fast time_major(%z: 1, %p: 1) fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %W)
  dspk.parallel %p[%t, %c] = (sum (%k < %W) norm(%z[%t + %k, %c])) * %scale
}

// Three steps an output, whatever the window. Time is cut into chunks of W, so that a window is a
// suffix of one chunk and a prefix of the next.
dspk.kernel @moving_power_chunked(%z: in complex[%T, %C], %p: out real[%T - %W + 1, %C], %W: index,
    %scale: real = 1.0) fast time_major(%z: 1, %p: 1) {
  dspk.require (1 <= %W)
  dspk.parallel (%chunk < (%T - %W + 1) ceildiv %W, %c < %C) {
    %first, %prefix = %chunk * %W, 0.0
    %outputs = min(%W, %T - %W + 1 - %first)
    // The last chunk may end in samples that start no window.
    %suffix = sum (%i < %W - %outputs) norm(%z[%first + %outputs + %i, %c])
    dspk.loop (%i < %outputs) {
      %suffix += norm(%z[%first + %outputs - 1 - %i, %c])
      %p[%first + %outputs - 1 - %i, %c] = %suffix * %scale
    }
    dspk.loop (%i < %outputs - 1) {
      %prefix += norm(%z[%first + %W + %i, %c])
      %p[%first + %i + 1, %c] += %prefix * %scale
    }
  }
}
