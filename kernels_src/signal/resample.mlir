// Polyphase filters. Taps are in the order of the inputs that they weigh. No index counts upsampled
// time, so none outgrows the input or the output.

// Any ratio U / `down`. Outputs come in periods of U, which each move `down` inputs on and use the
// same U rows of taps. The first period lacks its first `skip` outputs, and `delay` is below U.
dspk.kernel @resample(%x: in real[%T, %C], %h: in real[%U, %K], %y: out real[%M, %C], %down: index,
    %origin: index = 0, %delay: index = 0, %skip: index = 0)
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0) {
  dspk.require (1 <= %U, 1 <= %down)
  dspk.parallel (%j < (%M + %skip) ceildiv %U, %r < %U, %c < %C) {
    %first = %origin + %j * %down + (%r * %down + %delay) floordiv %U
    %y[%j * %U + %r - %skip, %c] edge drop =
        sum (%k < %K) %h[%r, %k] * %x[%first + %k, %c] edge zero
  }
}

// The ratio 1 / D, on a signal that is cut into rows of D samples, as the taps are. For each p the
// inner loop slides by one output, so neighbouring outputs share their loads.
dspk.kernel @downsample(%x: in real[%M + %Q - 1, %D, %C], %h: in real[%Q, %D], %y: out real[%M, %C])
    fast time_major(%x: 2, %y: 1) fast channel_major(%x: 1, %y: 0) {
  dspk.parallel %y[%t, %c] = sum (%p < %D, %q < %Q) %h[%q, %p] * %x[%t + %q, %p, %c]
}
