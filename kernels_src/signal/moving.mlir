// Statistics of every window of W samples: p is `finish` of `scale` times the `fold` of each
// sample's `term`. A result is only ever made of its window's own samples, so a huge value, NaN or
// infinity affects no window that does not hold it.

// W steps an output: the faster one for short windows.
dspk.kernel @direct<sample, term, fold, finish>(%z: in sample[%T, %C],
    %p: out real[%T - %W + 1, %C], %W: index, %scale: real = 1.0)
    fast time_major(%z: 1, %p: 1) fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %W)
  dspk.parallel %p[%t, %c] = finish((reduce fold (%k < %W) term(%z[%t + %k, %c])) * %scale)
}

// Three steps an output, whatever the window. Time is cut into chunks of L, so that a window is a
// suffix of one chunk, some whole chunks, and a prefix of what follows. `middles` has the fold of
// those whole chunks, and is empty if L is W.
dspk.kernel @chunked<sample, term, fold, finish>(%z: in sample[%T, %C], %middles: in real[%M, %C],
    %p: out real[%T - %W + 1, %C], %W: index, %L: index, %scale: real = 1.0)
    fast time_major(%z: 1, %middles: 1, %p: 1) fast channel_major(%z: 0, %middles: 0, %p: 0) {
  dspk.require (1 <= %L <= %W)
  dspk.parallel (%chunk < (%T - %W + 1) ceildiv %L, %c < %C) {
    %first = %chunk * %L
    %outputs = min(%L, %T - %W + 1 - %first)
    // The last chunk may end in samples that start no window.
    %suffix = reduce fold (%i < %L - %outputs) term(%z[%first + %outputs + %i, %c])
    dspk.loop (%i < %outputs) {
      %suffix = fold(%suffix, term(%z[%first + %outputs - 1 - %i, %c]))
      %p[%first + %outputs - 1 - %i, %c] = %suffix
    }
    // A fold of one term or none, since a guard would put every chunk on the slow path for edges.
    %middle = reduce fold (%k < min(%M - %chunk, 1)) %middles[%chunk + %k, %c]
    %prefix = reduce fold (%k < %W mod %L) term(%z[%first + %W - 1 - %k, %c])
    %p[%first, %c] = finish(fold(%suffix, %prefix, %middle) * %scale)
    dspk.loop (%i < %outputs - 1) {
      %prefix = fold(%prefix, term(%z[%first + %W + %i, %c]))
      %p[%first + %i + 1, %c] = finish(fold(%p[%first + %i + 1, %c], %prefix, %middle) * %scale)
    }
  }
}

// The fold of each whole chunk of L samples, from which `middles` is made.
dspk.kernel @totals<sample, term, fold>(%z: in sample[%T, %C], %p: out real[%T floordiv %L, %C],
    %L: index) fast time_major(%z: 1, %p: 1) fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %L)
  dspk.parallel %p[%chunk, %c] = reduce fold (%k < %L) term(%z[%chunk * %L + %k, %c])
}

// `real`, as a function, leaves a number as it is.
dspk.kernel @moving_mean_direct = @direct<sample = real, term = real, fold = add, finish = real>
dspk.kernel @moving_rms_direct = @direct<sample = real, term = norm, fold = add, finish = sqrt>
dspk.kernel @moving_min_direct = @direct<sample = real, term = real, fold = min, finish = real>
dspk.kernel @moving_max_direct = @direct<sample = real, term = real, fold = max, finish = real>

dspk.kernel @moving_mean_chunked = @chunked<sample = real, term = real, fold = add, finish = real>
dspk.kernel @moving_rms_chunked = @chunked<sample = real, term = norm, fold = add, finish = sqrt>
dspk.kernel @moving_min_chunked = @chunked<sample = real, term = real, fold = min, finish = real>
dspk.kernel @moving_max_chunked = @chunked<sample = real, term = real, fold = max, finish = real>

dspk.kernel @moving_mean_totals = @totals<sample = real, term = real, fold = add>
dspk.kernel @moving_rms_totals = @totals<sample = real, term = norm, fold = add>
dspk.kernel @moving_min_totals = @totals<sample = real, term = real, fold = min>
dspk.kernel @moving_max_totals = @totals<sample = real, term = real, fold = max>
